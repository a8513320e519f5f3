# @package _global_
# PoinTr on PCN, by the authors' recipe.
defaults:
  - override /model: pointr
  - override /data: pcn
  - override /scheduler: exponential

model: {skip_origin: true}
task: {unit: diagonal}
data: {batch_size: 48}
optimizer: {lr: 5.0e-4, weight_decay: 5.0e-4}
scheduler: {gamma: 0.9, every: 0.07, floor: 0.02} # every 21 epochs
trainer:
  max_epochs: 300
  clip_norm: 10
  norm_momentum: [0.9, 0.07, 0.01]
