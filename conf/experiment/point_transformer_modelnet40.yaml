# @package _global_
# Point Transformer on ModelNet40, by the paper's recipe.
defaults:
  - override /model: point_transformer_cls
  - override /data: modelnet40
  - override /optimizer: sgd
  - override /scheduler: step

optimizer: {lr: 0.05, momentum: 0.9, weight_decay: 1.0e-4}
scheduler: {drops_at: [0.6, 0.8], gamma: 0.1}
trainer: {max_epochs: 200}
