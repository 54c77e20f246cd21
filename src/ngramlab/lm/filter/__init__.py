"""Choosing the records of a corpus or a crawl by their perplexity, in flat memory."""
