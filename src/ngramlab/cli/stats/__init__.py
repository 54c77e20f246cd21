"""`ngram stats` and `ngram entropy`."""
