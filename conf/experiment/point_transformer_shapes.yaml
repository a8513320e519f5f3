# @package _global_
# Point Transformer on your own clouds or meshes, in class folders.
defaults:
  - override /model: point_transformer_cls
  - override /data: shapes

optimizer: {lr: 2.0e-3}
trainer: {max_epochs: 60}
