"""The run folder: its files, and the model that they describe."""
