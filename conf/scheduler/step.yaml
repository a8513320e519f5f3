name: step
drops_at: [0.6, 0.8]
gamma: 0.1
