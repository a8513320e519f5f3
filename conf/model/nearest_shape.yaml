name: nearest_shape
