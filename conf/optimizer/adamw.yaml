name: adamw
lr: 1.0e-3
weight_decay: 0.05
decay_all: false # spare norms and biases
