name: pascal3d
root: data/pascal3d
splits: halves # or official
batch_size: 64
preprocess:
  frame_image: {size: 127, fill: 1.0, cut_out: false}
augment:
  mirror_image: {}
  shift_image: {pixels: 8}
  tint_image: {share: 0.2}
