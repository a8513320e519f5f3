name: pcn
queries: 1024
patch_points: 16
