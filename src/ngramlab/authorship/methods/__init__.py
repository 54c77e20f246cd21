"""The methods that score a text against each author."""
