name: shapenet_projected
root: data/ShapeNet55-34
classes: unseen21
preprocess:
  resample: {count: 2048, method: random, padding: zeros}
augment:
  flip: {axes: [x, z]}
