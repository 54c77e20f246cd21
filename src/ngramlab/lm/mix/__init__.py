"""Linear interpolation of whole models."""
