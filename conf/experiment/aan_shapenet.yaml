# @package _global_
# AAN on ShapeNet, by the paper's schedule: two VAEs, then 3DAE, then both branches.
defaults:
  - override /model: aan
  - override /data: shapenet_views
  - override /optimizer: adam
  - override /scheduler: constant

optimizer: {lr: 1.0e-4}
trainer: {max_epochs: 40}
stages:
  image_vae: {length: 0.5, model: {name: image_vae}, loss: {name: squared_error}, optimizer: {lr: 1.0e-3}}
  voxel_vae: {length: 0.5, model: {name: voxel_vae}, optimizer: {lr: 1.0e-3}}
  coarse:
    length: 1.5
    model: {name: 3dae}
    transfer:
      encoder: {run: image_vae, source: image_encoder, target: image_encoder}
      decoder: {run: voxel_vae, source: voxel_decoder, target: voxel_decoder}
transfer:
  encoder: {run: coarse, source: image_encoder, target: image_encoder}
  transformation: {run: coarse, source: transformation, target: transformation}
  decoder: {run: coarse, source: voxel_decoder, target: voxel_decoder}
