name: shapenetpart
root: data/shapenetpart
batch_size: 16
preprocess:
  sample_points: {count: 2048, method: random}
  unit_sphere: {}
augment:
  scale: {low: 0.8, high: 1.25}
  shift: {distance: 0.1}
