#!/usr/bin/env bash
# The shipped completer, a PCN with the same training time, and two baselines, on ModelNet10's meshes.
# Arguments are overrides for every run, such as data.root=DIR.
set -euo pipefail
out=runs/tables/furniture_completion

zoo train experiment=furniture_completer output=$out/pointr "$@"
zoo train experiment=furniture_completer model=pcn_small trainer.max_steps=4800 output=$out/pcn "$@"
zoo train -m experiment=furniture_completer model=input_unchanged,nearest_shape trainer.max_steps=0 \
    output=$out/baselines "$@"
zoo compare $out
