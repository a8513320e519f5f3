name: 3dae
width: 1.0
latent: 512
sample: false # true draws the code, as the VAEs do
