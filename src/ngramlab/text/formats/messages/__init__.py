"""A module for each format of mail or chat. Its `messages(blocks, name)` yields each `text` with its `author`."""
