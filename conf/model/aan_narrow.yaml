# For CPUs.
name: aan
width: 0.25
latent: 64
