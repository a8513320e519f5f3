# @package _global_
# A narrow AAN that draws the built-in furniture from one view. It skips the pretraining.
defaults:
  - override /model: aan_narrow
  - override /data: furniture_views
  - override /loss: dice
  - override /optimizer: muon

model: {width: 0.125, latent: 32}
data: {batch_size: 8}
optimizer: {lr: 1.0e-2}
trainer: {max_epochs: null, max_steps: 320, validations: 2}
previews: 2
