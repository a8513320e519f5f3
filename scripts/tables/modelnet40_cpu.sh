#!/usr/bin/env bash
# The shipped classifier, and Point Transformer and PointNet++ after four epochs of one recipe.
# Arguments are overrides for every run, such as data.root=DIR.
set -euo pipefail
out=runs/tables/modelnet40_cpu

zoo train experiment=modelnet40_classifier output=$out/shipped "$@"
short=(model.dropout=0.2 optimizer=muon optimizer.lr=4e-3 scheduler=cosine loss.label_smoothing=0.2 trainer.max_epochs=4)
zoo train experiment=point_transformer_modelnet40 model.width=16 "${short[@]}" output=$out/short "$@"
zoo train experiment=pointnet2_modelnet40 model.width=32 "${short[@]}" output=$out/pointnet2 "$@"
zoo compare $out
