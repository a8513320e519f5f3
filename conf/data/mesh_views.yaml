name: mesh_views
root: ???
views: 16
batch_size: 16
preprocess:
  frame_image: {size: 127}
augment:
  mirror_image: {}
  tint_image: {dim: 0.7}
  random_background: {}
