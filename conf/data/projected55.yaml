name: shapenet_projected
root: data/ShapeNet55-34
classes: 55
preprocess:
  resample: {count: 2048, method: random, padding: zeros}
augment:
  flip: {axes: [x, z]}
