name: muon # for hidden layers, with AdamW for the other weights
lr: 3.0e-3
weight_decay: 0.01
decay_all: false
