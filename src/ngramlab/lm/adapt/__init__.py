"""Adapting a model to the text read so far."""
