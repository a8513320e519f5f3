# @package _global_
# A small AdaPoinTr on virtual scans of your own meshes.
defaults:
  - pointr_meshes
  - override /model: adapointr_small
