#!/usr/bin/env bash
# AAN on both splits of PASCAL 3D+.
# Arguments are overrides for every run, such as data.root=DIR.
set -euo pipefail
out=runs/tables/pascal3d

zoo train -m experiment=aan_pascal3d data.splits=halves,official output=$out "$@"
zoo compare $out
