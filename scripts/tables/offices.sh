#!/usr/bin/env bash
# The shipped segmenter, on 30 rooms of S3DIS Area 6.
# Arguments are overrides for every run, such as data.root=DIR.
set -euo pipefail
out=runs/tables/offices

zoo train experiment=office_segmenter output=$out/shipped "$@"
zoo compare $out
