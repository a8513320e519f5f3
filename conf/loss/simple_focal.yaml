name: simple_focal
k: 2.0
