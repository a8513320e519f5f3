name: bce_squared
weight: 2.0 # of occupied voxels
squared: 1.0
