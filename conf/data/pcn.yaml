name: pcn
root: data/PCN
preprocess:
  resample: {count: 2048, method: random, padding: zeros}
augment:
  flip: {axes: [x, z]}
