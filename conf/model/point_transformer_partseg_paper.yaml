# The layer of the paper's equations: one attention weight for each channel, and 16 neighbours at every stage.
name: point_transformer_partseg
depth: 26
share: 1
k: 16
