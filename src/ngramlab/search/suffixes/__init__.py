"""Sorting the suffixes of a stream of tokens, a shard at a time. This knows nothing of text or of files."""
