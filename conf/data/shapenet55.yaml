name: shapenet_crops
root: data/ShapeNet55-34
classes: 55
preprocess:
  resample: {count: 2048}
