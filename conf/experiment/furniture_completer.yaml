# @package _global_
# The shipped completer: a small PoinTr on ModelNet10's meshes, some of them turned or noisy.
defaults:
  - pointr_meshes

data:
  root: data/modelnet10_meshes
  augment:
    rotate: {axis: z, p: 0.3}
    jitter: {sigma: 0.005, p: 0.2}
trainer: {max_steps: 5400}
