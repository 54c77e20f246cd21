"""`ngram corpus`: indexing a corpus, and searching it."""
