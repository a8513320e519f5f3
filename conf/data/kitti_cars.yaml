name: kitti_cars
root: data/KITTI
pcn_root: data/PCN
preprocess:
  resample: {count: 2048, method: random, padding: zeros}
augment:
  flip: {axes: [x, z]}
