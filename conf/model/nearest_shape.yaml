name: nearest_shape
views: 8
