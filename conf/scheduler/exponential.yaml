name: exponential
gamma: 0.9
every: 0.07
stairs: false
floor: 0.0
