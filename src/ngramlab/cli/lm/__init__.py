"""The commands on language models."""
