"""ARPA and count files, in and out."""
