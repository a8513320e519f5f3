name: cosine
warmup: 0.05
final: 0.0
