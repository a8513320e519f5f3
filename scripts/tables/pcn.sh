#!/usr/bin/env bash
# The PCN benchmark, and KITTI's cars from data/KITTI, which also need PCN in data/PCN.
# Arguments are overrides for every run, such as data.root=DIR.
set -euo pipefail
out=runs/tables/pcn

zoo train -m experiment=pointr_pcn,adapointr_pcn,pcn_pcn output=$out/pcn "$@"
zoo train experiment=pointr_kitti init=$out/pcn/0 output=$out/kitti "$@" data.root=data/KITTI
zoo compare $out
