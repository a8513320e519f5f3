#!/usr/bin/env bash
# ShapeNetPart at full length, with Point Transformer and PointNet++.
# Arguments are overrides for every run, such as data.root=DIR.
set -euo pipefail
out=runs/tables/shapenetpart

zoo train -m experiment=point_transformer_shapenetpart,pointnet2_shapenetpart output=$out "$@"
zoo compare $out
