# @package _global_
# A small PoinTr on virtual scans of your own meshes. It completes scans at any position and scale.
defaults:
  - override /model: pointr_small
  - override /data: mesh_scans
  - override /optimizer: muon

optimizer: {lr: 4.0e-3}
trainer: {max_epochs: null, max_steps: 3600, clip_norm: 1.0, validations: 4}
