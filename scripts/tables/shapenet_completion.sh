#!/usr/bin/env bash
# ShapeNet-55 and ShapeNet-34, and their projected forms.
# Arguments are overrides for every run, such as data.root=DIR.
set -euo pipefail
out=runs/tables/shapenet_completion

zoo train -m experiment=pointr_shapenet55,adapointr_shapenet55,pcn_shapenet55,adapointr_projected55 output=$out/55 "$@"
zoo train -m experiment=pointr_shapenet34,adapointr_shapenet34,pcn_shapenet34 output=$out/34 "$@"
zoo train experiment=adapointr_projected34 output=$out/projected34 "$@"
for run in 0 1 2; do
    zoo eval run=$out/34/$run data.classes=unseen21 output=$out/unseen21/$run
done
zoo eval run=$out/projected34 data.classes=unseen21 output=$out/unseen21/projected
zoo compare $out
