# @package _global_
# AAN's coarse branch alone on ShapeNet, for the paper's table of loss against sampling.
defaults:
  - override /model: 3dae
  - override /data: shapenet_views
  - override /optimizer: adam
  - override /scheduler: constant

optimizer: {lr: 1.0e-4}
trainer: {max_epochs: 60}
stages:
  image_vae: {length: 0.333, model: {name: image_vae}, loss: {name: squared_error}, optimizer: {lr: 1.0e-3}}
  voxel_vae: {length: 0.333, model: {name: voxel_vae}, optimizer: {lr: 1.0e-3}}
transfer:
  encoder: {run: image_vae, source: image_encoder, target: image_encoder}
  decoder: {run: voxel_vae, source: voxel_decoder, target: voxel_decoder}
