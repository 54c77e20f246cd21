"""Linear regression and linear classifiers."""
