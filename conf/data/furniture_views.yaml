name: furniture_views
train: 256
val: 32
test: 64
views: 4
scored_views: 1
batch_size: 16
preprocess:
  frame_image: {size: 127}
augment:
  mirror_image: {}
  tint_image: {}
  random_background: {}
