# @package _global_
# A small PoinTr that completes depth scans of the built-in furniture.
defaults:
  - override /model: pointr_small
  - override /data: furniture_scans
  - override /optimizer: muon

model: {queries: 48, patch_points: 25, proxies: [96, 32], encoder_depth: 1, decoder_depth: 1}
data:
  train: 240
  val: 24
  test: 80
  views: 4
  scored_views: 1
  points: 512
  complete_points: 4096
  resolution: 56
  preprocess: {resample: {count: 512}}
  augment: {thin_truth: {count: 1024}}
optimizer: {lr: 6.0e-3}
trainer: {max_epochs: null, max_steps: 360, clip_norm: 1.0, validations: 3}
