"""Authorship: attribution, verification, and who wrote which part."""
