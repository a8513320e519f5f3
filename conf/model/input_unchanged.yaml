name: input_unchanged
