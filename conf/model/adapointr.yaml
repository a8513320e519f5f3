name: adapointr
queries: 512
patch_points: 32
