name: pointr
queries: 224
patch_points: 64
