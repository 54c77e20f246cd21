"""Pictures of fitted estimators, distributions and what the estimators' functions return."""
