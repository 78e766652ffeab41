"""``fit``: the models of each group of samples, ranked."""
