"""The shared core of estimators: arrays in, arrays out."""
