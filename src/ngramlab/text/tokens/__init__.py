"""Text to tokens and their ids, and back."""

UNITS = ("word", "char")
SPLITS = ("auto", "sentence", "line", "none")
