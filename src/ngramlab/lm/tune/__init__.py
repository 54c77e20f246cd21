"""Tuning: word classes and skip n-grams, mixed with weights that depend on the context."""
