"""Questions to a model: score, sample, predict, list counts and filter."""
