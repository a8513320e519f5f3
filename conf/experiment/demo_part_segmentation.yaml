# @package _global_
# A small Point Transformer that finds the parts of the built-in furniture.
defaults:
  - override /model: point_transformer_partseg
  - override /data: furniture_parts

model: {width: 16, share: 4}
optimizer: {lr: 1.0e-2}
trainer: {max_epochs: 5}
