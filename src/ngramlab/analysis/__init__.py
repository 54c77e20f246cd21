"""What `ngram stats` runs: analyses of a table, and three experiments that need no input."""
