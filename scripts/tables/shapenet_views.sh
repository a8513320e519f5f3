#!/usr/bin/env bash
# Reconstruction on ShapeNet with 3D-R2N2's split. Pix2Vox-F reads torchvision's weights from data/vgg16_bn.pth.
# Arguments are overrides for every run, such as data.root=DIR.
set -euo pipefail
out=runs/tables/shapenet_views

zoo train -m experiment=aan_shapenet,3dae_shapenet output=$out/aan "$@"
zoo train experiment=pix2vox_f_shapenet data.splits=3d-r2n2 task.trunk_weights=data/vgg16_bn.pth output=$out/pix2vox "$@"
zoo compare $out
