# @package _global_
# A small PCN on virtual scans of your own meshes.
defaults:
  - pointr_meshes
  - override /model: pcn_small

trainer: {max_steps: 3200} # about the processor time of pointr_meshes
