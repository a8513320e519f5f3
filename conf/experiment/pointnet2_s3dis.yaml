# @package _global_
# The PointNet++ baseline on S3DIS.
defaults:
  - override /model: pointnet2_seg
  - override /data: s3dis

task: {voxel_size: 0.04, max_points: 80000}
optimizer: {lr: 5.0e-3}
trainer: {max_epochs: null, max_steps: 40000}
