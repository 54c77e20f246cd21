"""The pages and pictures of corpus search."""
