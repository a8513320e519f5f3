model:
  name: aan
  width: 0.25
  latent: 128
  encoder_width: 0.5
  sample: false
data:
  name: mesh_views
  root: data/modelnet10_meshes
  views: 16
  up: z
  val_fraction: 0.1
  test_fraction: 0.1
  split_seed: 0
  scored_views: 4
  elevations:
  - 15.0
  - 40.0
  batch_size: 16
  num_workers: null
  repeat: 1
  limit: null
  preprocess:
    frame_image:
      size: 127
      fill: 0.9
      cut_out: true
      framed: null
      rim: 5
  augment:
    mirror_image: {}
    tint_image:
      dim: 0.7
      share: 0.3
    random_background:
      darkest: 225
optimizer:
  name: muon
  lr: 0.0005
  weight_decay: 0.01
  decay_all: false
scheduler:
  name: cosine
  warmup: 0.05
  final: 0.0
task:
  threshold: null
  trunk_weights: null
  chosen: 0.5
  target: grid
loss:
  name: bce_squared
  coarse: 0.0
  kl: 0.1
  kl_warmup: 0.25
  weight: 2.0
  squared: 1.0
trainer:
  max_epochs: null
  max_steps: 250
  accumulate: 1
  clip_norm: null
  norm_momentum: null
  precision: 32-true
  accelerator: auto
  devices: 1
  nodes: 1
  sync_norm: false
  compile: false
  pyramid: loader
  validations: 1
  val_every: null
  save_minutes: 10.0
logger:
  name: local
seed: 0
ops: auto
protocol: validated
test: false
previews: 4
init: null
freeze: false
transfer:
  encoder:
    run: coarse
    source: image_encoder
    target: image_encoder
  transformation:
    run: coarse
    source: transformation
    target: transformation
  decoder:
    run: coarse
    source: voxel_decoder
    target: voxel_decoder
  residual:
    run: coarse
    source: voxel_decoder.grow
    target: residual_decoder.grow
stages:
  image_vae:
    length: 0.4
    model:
      name: image_vae
    loss:
      name: squared_error
    optimizer:
      lr: 0.003
  voxel_vae:
    length: 1
    model:
      name: voxel_vae
    optimizer:
      lr: 0.003
  coarse:
    length: 17
    model:
      name: 3dae
    transfer:
      encoder:
        run: image_vae
        source: image_encoder
        target: image_encoder
      decoder:
        run: voxel_vae
        source: voxel_decoder
        target: voxel_decoder
    optimizer:
      lr: 0.004
plugins: []
experiment: furniture_reconstructor
overrides:
- experiment=furniture_reconstructor
- seed=0
- test=false
