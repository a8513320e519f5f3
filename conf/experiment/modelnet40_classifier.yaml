# @package _global_
# The shipped classifier: a narrow Point Transformer that also learns from turned, thinned and noisy shapes.
defaults:
  - override /model: point_transformer_cls
  - override /data: modelnet40
  - override /optimizer: muon

model: {width: 16, dropout: 0.2}
data:
  preprocess:
    sample_points: {method: random} # as its training shapes were sampled
  augment:
    drop_points: {most: 0.85, p: 0.15}
    scale: {low: 0.8, high: 1.25, per_axis: true}
    flip: {axes: [x]}
    rotate: {axis: y, p: 0.25}
    jitter: {sigma: 0.01, clip: 0.03, p: 0.15}
loss: {label_smoothing: 0.2}
optimizer: {lr: 1.5e-3, weight_decay: 0.05}
trainer: {max_epochs: 20, validations: 1} # 489 shapes are too few to tell late checkpoints apart
stages:
  first: {length: 2.5, optimizer: {lr: 4.0e-3}, trainer: {validations: 10}, data: {augment: {jitter: null}}}
transfer:
  all: {run: first}
