model:
  name: point_transformer_seg
  depth: 26
  width: 16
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
  name: s3dis
  root: data/s3dis_rooms
  test_area: 5
  test_rooms:
  - office_2
  - office_15
  - office_21
  - office_28
  - office_34
  val_rooms:
  - office_5
  - office_19
  - office_24
  val_fraction: 0.1
  split_seed: 0
  batch_size: 4
  num_workers: null
  repeat: 30
  limit: null
  preprocess:
    origin:
      at: plan
  augment:
    scale:
      low: 0.9
      high: 1.1
      per_axis: false
    auto_contrast:
      p: 0.2
    color_shift:
      p: 0.95
      share: 0.2
    color_noise:
      p: 0.95
      sigma: 0.005
    hue_saturation:
      hue: 0.5
      saturation: 0.2
      p: 0.2
    rotate:
      p: 0.25
      quarter_turns: true
      axis: z
      degrees: 180
    flip:
      axes:
      - x
      - y
    jitter:
      sigma: 0.01
      clip: 0.03
      p: 0.25
    drop_colors:
      p: 0.1
optimizer:
  name: muon
  lr: 0.006
  weight_decay: 0.05
  decay_all: false
scheduler:
  name: cosine
  warmup: 0.05
  final: 0.0
task:
  voxel_size: 0.06
  max_points: 6144
  field_moments: null
  passes: all
  votes: logits
  extent: null
loss:
  name: cross_entropy
  label_smoothing: 0.1
  class_weights: balanced
trainer:
  max_epochs: null
  max_steps: 3600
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
  validations: 6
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
experiment: office_segmenter
overrides:
- experiment=office_segmenter
- data.root='data/s3dis_rooms'
- test=false
