#!/usr/bin/env bash
# ModelNet40 by the papers' recipes.
# Arguments are overrides for every run, such as data.root=DIR.
set -euo pipefail
out=runs/tables/modelnet40

zoo train -m experiment=point_transformer_modelnet40,pointnet2_modelnet40 output=$out "$@"
zoo compare $out
