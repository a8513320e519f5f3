name: chamfer
norm: 1 # 1 for CD-L1, 2 for CD-L2
coarse: 1.0
denoising: 0.5
