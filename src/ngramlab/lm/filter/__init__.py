"""Choosing the records of a corpus or a crawl by their perplexity, in flat memory."""

DEFAULT_MAX_OOV = 0.5
DEFAULT_MAX_REPETITION = 0.6
