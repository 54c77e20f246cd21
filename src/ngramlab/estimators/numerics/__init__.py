"""Linear algebra and optimisation that the estimators share."""
