name: cross_entropy
label_smoothing: 0.0
class_weights: null # balanced, or {NAME: weight}
