#!/usr/bin/env bash
# The shipped classifier, and the paper's experiment cut to a few minutes.
# Arguments are overrides for every run, such as data.root=DIR.
set -euo pipefail
out=runs/tables/modelnet40_cpu

zoo train experiment=modelnet40_classifier output=$out/shipped "$@"
zoo train experiment=point_transformer_modelnet40 model.width=16 model.dropout=0.2 optimizer=muon optimizer.lr=4e-3 \
    scheduler=cosine loss.label_smoothing=0.2 trainer.max_epochs=4 output=$out/short "$@"
zoo compare $out
