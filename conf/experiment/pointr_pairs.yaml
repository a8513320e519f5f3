# @package _global_
# A small PoinTr on your own pairs of partial and complete clouds.
defaults:
  - pointr_meshes
  - override /data: scan_pairs
