"""ARPA and count files, in and out."""

FORMATS = ("arpa", "counts")
