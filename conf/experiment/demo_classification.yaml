# @package _global_
# A small Point Transformer that names the built-in furniture.
defaults:
  - override /model: point_transformer_cls
  - override /data: furniture

model: {width: 16, share: 4, dropout: 0.1}
data:
  points: 512
  batch_size: 16
optimizer: {lr: 3.0e-3}
trainer: {max_epochs: 5}
