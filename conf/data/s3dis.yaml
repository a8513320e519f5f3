name: s3dis
root: data/s3dis
test_area: 5
batch_size: 16
repeat: 30
preprocess:
  origin: {at: corner}
augment:
  scale: {low: 0.9, high: 1.1}
  auto_contrast: {p: 0.2}
  color_shift: {p: 0.95, share: 0.05}
  color_noise: {p: 0.95, sigma: 0.005}
  hue_saturation: {hue: 0.5, saturation: 0.2}
