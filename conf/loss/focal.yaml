name: focal
alpha: 0.75
gamma: 2.0
