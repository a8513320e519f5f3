# @package _global_
# A narrow AAN on shaded views of your own meshes. The paper's stages, shortened for a CPU.
defaults:
  - aan_shapenet
  - override /model: aan_narrow
  - override /data: mesh_views
  - override /optimizer: muon
  - override /scheduler: cosine

optimizer: {lr: 3.0e-3}
trainer: {max_epochs: null, max_steps: 1500, validations: 3}
stages:
  image_vae: {length: 0.2, optimizer: {lr: 3.0e-3}}
  voxel_vae: {length: 0.4, optimizer: {lr: 3.0e-3}}
  coarse: {length: 2}
