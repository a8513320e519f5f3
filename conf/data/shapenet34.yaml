name: shapenet_crops
root: data/ShapeNet55-34
classes: 34
preprocess:
  resample: {count: 2048}
