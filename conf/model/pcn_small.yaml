# For CPUs.
name: pcn
queries: 256
patch_points: 16
code_width: 256
fold_widths: [32, 16]
