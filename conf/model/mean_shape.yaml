name: mean_shape
