# @package _global_
# Point Transformer on S3DIS, by the paper's recipe, at the depth of the first author's code.
defaults:
  - override /model: point_transformer_seg
  - override /data: s3dis
  - override /optimizer: sgd
  - override /scheduler: step

model: {depth: 50}
task: {voxel_size: 0.04, max_points: 80000}
optimizer: {lr: 0.5, momentum: 0.9, weight_decay: 1.0e-4}
scheduler: {drops_at: [0.6, 0.8], gamma: 0.1}
trainer: {max_epochs: null, max_steps: 40000}
