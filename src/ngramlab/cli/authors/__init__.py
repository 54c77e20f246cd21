"""`ngram authors`."""
