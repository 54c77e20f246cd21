"""Authorship results in words and pictures."""
