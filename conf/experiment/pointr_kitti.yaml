# @package _global_
# PoinTr for KITTI: fine-tuned on sparse scans of PCN's cars. Add init=RUN, a run of pointr_pcn.
defaults:
  - override /model: pointr
  - override /data: kitti_cars
  - override /scheduler: exponential

model: {skip_origin: true}
task: {unit: side, sparse_stages: 12}
data: {batch_size: 64}
optimizer: {lr: 1.0e-4, weight_decay: 5.0e-4}
scheduler: {gamma: 0.9, every: 0.035, floor: 0.02} # every 21 epochs
trainer:
  max_epochs: 600
  clip_norm: 10
  norm_momentum: [0.9, 0.035, 0.01]
