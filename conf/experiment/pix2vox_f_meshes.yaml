# @package _global_
# A narrow Pix2Vox-F with a trained trunk, for about the processor time of all the stages of aan_meshes.
defaults:
  - override /model: pix2vox_f_narrow
  - override /data: mesh_views
  - override /optimizer: muon

optimizer: {lr: 3.0e-3}
trainer: {max_epochs: null, max_steps: 4000, validations: 6}
