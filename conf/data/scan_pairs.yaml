name: scan_pairs
root: ???
batch_size: 16
preprocess:
  resample: {count: 2048}
  fit_scan: {}
augment:
  flip: {axes: [x]}
  thin_truth: {count: 2048}
