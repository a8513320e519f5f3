name: point_transformer_cls
depth: 26
