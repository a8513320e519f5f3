model:
  name: point_transformer_cls
  depth: 26
  width: 16
  dropout: 0.2
  k:
  - 8
  - 16
  - 16
  - 16
  - 16
  share: 8
  operator: vector
  position: relative
  softmax: true
  padding: mask
data:
  name: modelnet40
  root: data/modelnet40_1024
  normals: null
  points: 2048
  val_fraction: 0.05
  split_seed: 0
  batch_size: 32
  num_workers: null
  repeat: 1
  limit: null
  preprocess:
    sample_points:
      count: 1024
      method: random
    unit_sphere: {}
  augment:
    drop_points:
      most: 0.85
      p: 0.15
    scale:
      low: 0.8
      high: 1.25
      per_axis: true
    shift:
      distance: 0.1
    flip:
      axes:
      - x
    rotate:
      axis: y
      p: 0.25
      degrees: 180.0
      quarter_turns: false
    jitter:
      sigma: 0.01
      clip: 0.03
      p: 0.15
optimizer:
  name: muon
  lr: 0.0015
  weight_decay: 0.05
  decay_all: false
scheduler:
  name: cosine
  warmup: 0.05
  final: 0.0
task:
  field_moments: null
loss:
  name: cross_entropy
  label_smoothing: 0.2
  class_weights: null
trainer:
  max_epochs: 20
  max_steps: null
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
  all:
    run: first
    source: ''
    target: ''
stages:
  first:
    length: 2.5
    optimizer:
      lr: 0.004
    trainer:
      validations: 10
    data:
      augment:
        jitter: null
plugins: []
experiment: modelnet40_classifier
overrides:
- experiment=modelnet40_classifier
- data.root='data/modelnet40_1024'
- test=false
