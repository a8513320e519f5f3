name: rooms
batch_size: 2
preprocess:
  origin: {at: floor}
augment:
  flip: {}
