name: furniture
preprocess:
  sample_points: {count: 1024}
  unit_sphere: {}
augment:
  drop_points: {most: 0.0}
  scale: {low: 0.8, high: 1.25}
  shift: {distance: 0.1}
