name: point_transformer_partseg
depth: 26
