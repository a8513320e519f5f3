# @package _global_
# The PointNet++ baseline on ModelNet40.
defaults:
  - override /model: pointnet2_cls
  - override /data: modelnet40

trainer: {max_epochs: 200}
