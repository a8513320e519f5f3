# @package _global_
# AdaPoinTr on ShapeNet-34, by the authors' recipe.
defaults:
  - override /model: adapointr
  - override /data: shapenet34
  - override /scheduler: exponential

model: {patch_points: 16}
task: {unit: radius, select_by: cd_l2}
data: {batch_size: 48}
optimizer: {lr: 1.0e-4, weight_decay: 5.0e-4}
scheduler: {gamma: 0.9, every: 0.035, floor: 0.02} # every 21 epochs
trainer:
  max_epochs: 600
  clip_norm: 10
  norm_momentum: [0.9, 0.035, 0.01]
