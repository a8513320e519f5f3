name: photos
root: ???
batch_size: 16
preprocess:
  frame_image: {size: 127}
augment:
  mirror_image: {}
  tint_image: {}
  random_background: {}
