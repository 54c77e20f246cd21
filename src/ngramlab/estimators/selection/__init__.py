"""Judging, choosing and calibrating models on held-out data."""
