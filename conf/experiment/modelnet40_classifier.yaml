# @package _global_
# The shipped classifier: a narrow Point Transformer that also learns from turned and thinned shapes.
defaults:
  - override /model: point_transformer_cls
  - override /data: modelnet40
  - override /optimizer: muon

model: {width: 16, dropout: 0.2}
data:
  augment:
    drop_points: {most: 0.85, p: 0.15}
    scale: {low: 0.8, high: 1.25, per_axis: true}
    flip: {axes: [x]}
    rotate: {axis: y, p: 0.25}
loss: {label_smoothing: 0.2}
optimizer: {lr: 4.0e-3, weight_decay: 0.05}
trainer: {max_epochs: 50, validations: 10}
