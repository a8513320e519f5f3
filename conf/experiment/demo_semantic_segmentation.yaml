# @package _global_
# A small Point Transformer that labels rooms of the built-in furniture.
defaults:
  - override /model: point_transformer_seg
  - override /data: rooms

model: {width: 16, share: 4}
task: {voxel_size: 0.12, max_points: 4096, passes: one}
optimizer: {lr: 1.0e-2}
trainer: {max_epochs: 6}
