name: shapenet_crops
root: data/ShapeNet55-34
classes: unseen21
preprocess:
  resample: {count: 2048}
