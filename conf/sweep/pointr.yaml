# For `wandb sweep` or `zoo sweep`. To tune on your own meshes, set experiment=pointr_meshes and data.root.
method: bayes
run_cap: 20
metric: {name: val/cd_l1, goal: minimize}
early_terminate: {type: hyperband, min_iter: 1, eta: 2}
command: [zoo, train, experiment=demo_completion, logger=wandb, test=false, "${args_no_hyphens}"]
parameters:
  optimizer.lr: {distribution: log_uniform_values, min: 1.0e-3, max: 2.0e-2}
  optimizer.weight_decay: {distribution: log_uniform_values, min: 1.0e-4, max: 1.0e-1}
  model.encoder_depth: {values: [1, 2]}
  model.decoder_depth: {values: [1, 2]}
