name: constant
warmup: 0.0 # as in every schedule, a fraction of the run
