# For `wandb sweep` or `zoo sweep`. To tune on other data, change the experiment.
method: bayes
run_cap: 20
metric: {name: val/oa, goal: maximize}
early_terminate: {type: hyperband, min_iter: 2, eta: 2}
command: [zoo, train, experiment=demo_classification, logger=wandb, test=false, "${args_no_hyphens}"]
parameters:
  optimizer.lr: {distribution: log_uniform_values, min: 3.0e-4, max: 3.0e-2}
  optimizer.weight_decay: {distribution: log_uniform_values, min: 1.0e-4, max: 1.0e-1}
  model.dropout: {values: [0.0, 0.1, 0.3, 0.5]}
  loss.label_smoothing: {values: [0.0, 0.1, 0.2]}
