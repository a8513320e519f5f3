model:
  name: pointr
  queries: 64
  patch_points: 36
  proxies:
  - 128
  - 64
  proxy_widths:
  - 16
  - 32
  - 32
  - 64
  proxy_k: 8
  width: 64
  heads: 2
  encoder_depth: 2
  decoder_depth: 2
  code_width: 128
  fold_widths:
  - 32
  - 16
  mlp_ratio: 2
  geometry_layers: 1
  k: 8
  skip_origin: false
data:
  name: mesh_scans
  root: data/modelnet10_meshes
  up: z
  val_fraction: 0.1
  test_fraction: 0.1
  split_seed: 0
  views: 8
  scored_views: 4
  points: 2048
  complete_points: 16384
  elevations:
  - -10.0
  - 60.0
  resolution: 112
  batch_size: 16
  num_workers: null
  repeat: 1
  limit: null
  preprocess:
    resample:
      count: 2048
      method: farthest
      padding: repeat
    fit_scan:
      size: 3.0
  augment:
    flip:
      axes:
      - x
    thin_truth:
      count: 2048
    rotate:
      axis: z
      p: 0.3
      degrees: 180
      quarter_turns: false
    jitter:
      sigma: 0.005
      p: 0.2
      clip: 0.02
optimizer:
  name: muon
  lr: 0.004
  weight_decay: 0.01
  decay_all: false
scheduler:
  name: cosine
  warmup: 0.05
  final: 0.0
task:
  unit: side
  select_by: cd_l1
  sparse_stages: 0
loss:
  name: chamfer
  norm: 1
  coarse: 1.0
  denoising: 0.5
trainer:
  max_epochs: null
  max_steps: 5400
  accumulate: 1
  clip_norm: 1.0
  norm_momentum: null
  precision: 32-true
  accelerator: auto
  devices: 1
  nodes: 1
  sync_norm: false
  compile: false
  pyramid: loader
  validations: 4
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
transfer: {}
stages: {}
plugins: []
experiment: furniture_completer
overrides:
- experiment=furniture_completer
- test=false
