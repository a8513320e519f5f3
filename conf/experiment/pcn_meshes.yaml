# @package _global_
# A small PCN on virtual scans of your own meshes.
defaults:
  - pointr_meshes
  - override /model: pcn_small
