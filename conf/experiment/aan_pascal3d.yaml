# @package _global_
# AAN on PASCAL 3D+, by the paper's schedule and its half-and-half split.
defaults:
  - aan_shapenet
  - override /data: pascal3d
