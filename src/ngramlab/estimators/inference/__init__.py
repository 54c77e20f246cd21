"""Probability, distributions and statistical inference."""
