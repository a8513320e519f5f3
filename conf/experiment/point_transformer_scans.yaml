# @package _global_
# Point Transformer on your own labelled scans.
defaults:
  - override /model: point_transformer_seg
  - override /data: labelled_scans

task: {voxel_size: 0.04, max_points: 20000, passes: one}
optimizer: {lr: 5.0e-3}
trainer: {max_epochs: null, max_steps: 4000}
