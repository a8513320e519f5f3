name: point_transformer_seg
depth: 26
