name: nearest_image
side: 16
