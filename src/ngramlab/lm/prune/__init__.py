"""Making a model smaller: by counts, by relative entropy, or to a size."""
