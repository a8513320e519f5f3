name: weighted_bce
weight: 2.0 # of occupied voxels
