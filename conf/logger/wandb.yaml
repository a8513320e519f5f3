name: wandb
project: null # by default $WANDB_PROJECT, or zoo3d
entity: null
title: null # the run's name on W&B; by default its folder's
group: null
tags: []
mode: null # online or offline; by default W&B's own setting
artifact: true # upload the weights and their description at the end
patience_seconds: 600 # how long the end of a run waits for uploads
