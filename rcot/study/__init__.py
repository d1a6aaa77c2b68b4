"""A profile's experiments: training, evaluation on its test sets, and the ablations."""
