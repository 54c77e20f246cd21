"""Language models: count, smooth, prune, score, predict and sample."""
