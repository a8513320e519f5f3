# @package _global_
# The PCN baseline on PCN, by the recipe of PoinTr's authors.
defaults:
  - override /model: pcn
  - override /data: pcn
  - override /optimizer: adam
  - override /scheduler: step

task: {unit: diagonal}
loss: {name: chamfer, norm: 2}
optimizer: {lr: 1.0e-4}
scheduler: {drops_at: [0.3333, 0.6666], gamma: 0.5}
trainer: {max_epochs: 150}
