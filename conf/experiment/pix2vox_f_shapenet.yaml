# @package _global_
# Pix2Vox-F on ShapeNet, with its paper's split, input size and schedule. It needs task.trunk_weights.
defaults:
  - override /model: pix2vox_f
  - override /data: shapenet_views
  - override /loss: weighted_bce
  - override /optimizer: adam
  - override /scheduler: step

data:
  splits: pix2vox
  preprocess:
    frame_image: {size: 224}
  augment:
    shift_image: {pixels: 8}
    tint_image: {share: 0.4}
loss: {weight: 1.0}
optimizer: {lr: 1.0e-3}
scheduler: {drops_at: [0.6], gamma: 0.5}
trainer: {max_epochs: 250}
