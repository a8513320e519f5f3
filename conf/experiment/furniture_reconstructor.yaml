# @package _global_
# The shipped reconstructor: a narrow AAN on ModelNet10's meshes.
defaults:
  - aan_meshes

data: {root: data/modelnet10_meshes}
