# @package _global_
# The PointNet++ baseline on ShapeNetPart.
defaults:
  - override /model: pointnet2_partseg
  - override /data: shapenetpart

trainer: {max_epochs: 200}
