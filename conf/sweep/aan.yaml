# For `wandb sweep` or `zoo sweep`. To tune on your own meshes, set experiment=aan_meshes and data.root.
method: bayes
run_cap: 20
metric: {name: val/iou, goal: maximize}
early_terminate: {type: hyperband, min_iter: 1, eta: 2}
command: [zoo, train, experiment=demo_reconstruction, logger=wandb, test=false, "${args_no_hyphens}"]
parameters:
  optimizer.lr: {distribution: log_uniform_values, min: 1.0e-3, max: 3.0e-2}
  loss: {values: [bce_squared, dice, focal]}
  model.latent: {values: [32, 64]}
