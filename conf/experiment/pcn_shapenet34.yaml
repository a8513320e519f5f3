# @package _global_
# The PCN baseline on ShapeNet-34, by the recipe of PoinTr's authors.
defaults:
  - override /model: pcn
  - override /data: shapenet34
  - override /optimizer: adam
  - override /scheduler: step

model: {queries: 512}
task: {unit: radius, select_by: cd_l2}
loss: {name: chamfer, norm: 2}
optimizer: {lr: 1.0e-4}
scheduler: {drops_at: [0.3333, 0.6666], gamma: 0.5}
trainer: {max_epochs: 150}
