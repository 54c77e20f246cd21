"""Entropy and mutual information of text, and Zipf's and Heaps' laws."""
