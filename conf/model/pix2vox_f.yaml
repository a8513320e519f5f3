name: pix2vox_f
frozen: true # set task.trunk_weights to a file of torchvision's vgg16_bn
