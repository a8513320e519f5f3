#!/usr/bin/env bash
# AAN, 3DAE and Pix2Vox-F with the same training time over three seeds, and two baselines.
# Arguments are overrides for every run, such as data.root=DIR.
set -euo pipefail
out=runs/tables/furniture_reconstruction

zoo train -m experiment=furniture_reconstructor seed=0,1,2 output=$out/aan "$@"
zoo train -m experiment=furniture_reconstructor model.name=3dae transfer.residual=null seed=0,1,2 output=$out/3dae "$@"
data=data.root=data/modelnet10_meshes
zoo train -m experiment=aan_meshes $data model.name=aan,3dae output=$out/long "$@"
zoo train -m experiment=pix2vox_f_meshes $data seed=0,1,2 output=$out/pix2vox "$@"
zoo train -m experiment=pix2vox_f_meshes $data model=mean_shape,nearest_image trainer.max_steps=0 \
    output=$out/baselines "$@"
zoo compare $out
