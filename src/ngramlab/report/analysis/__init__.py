"""Pictures of what `ngram stats` finds in a table, and of its experiments."""
