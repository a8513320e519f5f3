#!/usr/bin/env bash
# S3DIS in six folds, of which Area 5 is one.
# Arguments are overrides for every run, such as data.root=DIR.
set -euo pipefail
out=runs/tables/s3dis

zoo train -m experiment=point_transformer_s3dis,pointnet2_s3dis data.test_area=5,1,2,3,4,6 output=$out "$@"
zoo compare $out
