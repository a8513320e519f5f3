name: dice
