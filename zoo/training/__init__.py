"""The one training loop, and what surrounds it: configs, batches, checkpoints and results."""
