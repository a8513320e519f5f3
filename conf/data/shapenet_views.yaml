name: shapenet_views
root: data/shapenet_views
splits: 3d-r2n2 # or pix2vox
batch_size: 64
preprocess:
  frame_image: {size: 127, framed: 137, fill: 0.8}
augment:
  mirror_image: {}
  shift_image: {pixels: 5}
  random_background: {}
