"""A module for each format of document. Its `paragraphs(content, name)` takes the file's bytes."""
