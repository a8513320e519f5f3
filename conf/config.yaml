# Any setting can be overridden, also one that no file here lists: model.softmax=false, task.voxel_size=0.02.
defaults:
  - _self_
  - model: null
  - data: null
  - loss: null # the task's own
  - optimizer: adamw
  - scheduler: cosine
  - trainer: default
  - logger: local
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

data:
  batch_size: 32 # the whole batch, whatever the number of devices
  num_workers: null # loader processes for each device; by default none on a CPU and up to 8 for a GPU
  repeat: 1 # how often an epoch draws each sample
  limit: null # use at most this many samples of each split; the result says so
  preprocess: {} # transforms for training, testing and prediction, stored in the run
  augment: {} # transforms for training only; null turns one off

task: {} # the task's own settings, such as a scene's voxel size
seed: 0
ops: auto # numba, torch, torch_cluster or triton
protocol: validated # the best checkpoint on validation; or paper: train on train and val, and score the last
test: true # false leaves the test split unopened, for tuning
previews: 4 # pictures of so many test samples
init: null # a run to fine-tune
freeze: false # train only what init or transfer didn't supply
transfer: {} # NAME: {run, source, target} copies one submodule of a run or stage, strictly
stages: {} # NAME: {length, and changes to this config} is trained first, in order; stage=NAME runs one alone
plugins: [] # your modules, which register models, datasets, losses or transforms

hydra:
  output_subdir: null
  run:
    dir: .
  job:
    chdir: false
