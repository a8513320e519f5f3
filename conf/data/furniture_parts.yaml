name: furniture_parts
batch_size: 16
preprocess:
  sample_points: {count: 512, method: random}
  unit_sphere: {}
augment:
  scale: {low: 0.9, high: 1.1}
