# @package _global_
# The shipped reconstructor: a narrow AAN on ModelNet10's meshes, with most of the time given to its coarse branch.
defaults:
  - aan_meshes

model: {latent: 128, encoder_width: 0.5}
data: {root: data/modelnet10_meshes}
loss: {coarse: 0.0}
optimizer: {lr: 5.0e-4}
trainer: {max_steps: 250, validations: 1}
stages:
  image_vae: {length: 0.4}
  voxel_vae: {length: 1}
  coarse: {length: 17, optimizer: {lr: 4.0e-3}}
transfer:
  residual: {run: coarse, source: voxel_decoder.grow, target: residual_decoder.grow} # its last layer stays zero
