"""The document classifier: training, methods, explanations and evaluation."""
