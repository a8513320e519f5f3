# For CPUs.
name: pcn
queries: 256
patch_points: 16
code_width: 128
fold_widths: [32, 16]
