"""Mixtures of models: linear interpolation, tuning with word classes, and adaptation to the text so far."""
