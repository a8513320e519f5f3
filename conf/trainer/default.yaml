max_epochs: 100 # overriding either length replaces both
max_steps: null
accumulate: 1 # cut each batch into so many forward passes, to save memory
clip_norm: null # the largest gradient norm
norm_momentum: null # [start, half-life as a fraction of the run, floor] for every batch norm
precision: 32-true # or bf16-mixed, or 16-mixed on a GPU; geometry and scoring stay in float32
accelerator: auto # cuda where there is one, otherwise cpu
devices: 1 # on each node
nodes: 1
sync_norm: false # batch norm over all devices
compile: false # torch.compile
pyramid: loader # where samples and neighbours are found: in the loader, or in the model on its device
validations: 50 # validate after each epoch, but at most so often in a run; 0 keeps the last checkpoint
val_every: null # or validate every so many steps
save_minutes: 10 # also save this often between validations
