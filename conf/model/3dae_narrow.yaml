# For CPUs.
name: 3dae
width: 0.25
latent: 64
