# @package _global_
# A narrow AAN on your own pictures, with a mesh or a grid of each shape.
defaults:
  - aan_meshes
  - override /data: photos
