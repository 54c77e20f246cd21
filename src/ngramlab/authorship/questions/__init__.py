"""The questions that can be asked about authorship."""
