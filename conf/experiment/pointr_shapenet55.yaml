# @package _global_
# PoinTr on ShapeNet-55, by the authors' recipe.
defaults:
  - override /model: pointr
  - override /data: shapenet55
  - override /scheduler: exponential

model: {queries: 96}
task: {unit: radius, select_by: cd_l2}
data: {batch_size: 96}
optimizer: {lr: 5.0e-4, weight_decay: 5.0e-4}
scheduler: {gamma: 0.76, every: 0.105, floor: 0.02} # every 21 epochs
trainer:
  max_epochs: 200
  clip_norm: 10
  norm_momentum: [0.9, 0.105, 0.01]
