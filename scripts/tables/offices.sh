#!/usr/bin/env bash
# The shipped segmenter, on 30 rooms of S3DIS Area 6, and PointNet++ with its recipe and about its training time.
# Arguments are overrides for every run, such as data.root=DIR.
set -euo pipefail
out=runs/tables/offices

zoo train experiment=office_segmenter output=$out/shipped "$@"
zoo train experiment=office_segmenter model=pointnet2_seg model.width=32 trainer.max_steps=4100 output=$out/pointnet2 "$@"
zoo compare $out
