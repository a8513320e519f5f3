name: labelled_scans
root: ???
label: label
batch_size: 4
repeat: 8
preprocess:
  origin: {at: floor}
augment:
  scale: {low: 0.9, high: 1.1}
  rotate: {axis: "${data.up}"}
  color_shift: {}
up: z
