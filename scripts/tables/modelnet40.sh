#!/usr/bin/env bash
# ModelNet40 at full length, with Point Transformer and PointNet++.
# Arguments are overrides for every run, such as data.root=DIR.
set -euo pipefail
out=runs/tables/modelnet40

zoo train -m experiment=point_transformer_modelnet40,pointnet2_modelnet40 output=$out "$@"
zoo compare $out
