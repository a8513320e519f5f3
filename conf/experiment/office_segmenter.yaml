# @package _global_
# The shipped segmenter: a narrow Point Transformer on 30 thinned rooms of S3DIS Area 6.
defaults:
  - override /model: point_transformer_seg
  - override /data: s3dis
  - override /optimizer: muon

model: {width: 16}
data:
  test_rooms: [office_2, office_15, office_21, office_28, office_34]
  val_rooms: [office_5, office_19, office_24]
  batch_size: 4
  preprocess:
    origin: {at: plan}
  augment:
    rotate: {p: 0.25, quarter_turns: true}
    flip: {}
    jitter: {sigma: 0.01, clip: 0.03, p: 0.25}
    color_shift: {share: 0.2}
    hue_saturation: {p: 0.2}
    drop_colors: {p: 0.1}
task: {voxel_size: 0.06, max_points: 6144}
loss: {label_smoothing: 0.1, class_weights: balanced}
optimizer: {lr: 6.0e-3, weight_decay: 0.05}
trainer: {max_epochs: null, max_steps: 3600, validations: 6}
