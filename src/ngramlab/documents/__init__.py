"""Documents as bags of n-grams: features, the classifier, the map and clusters."""
