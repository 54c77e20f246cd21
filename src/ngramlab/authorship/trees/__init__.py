"""Trees of documents by style: word frequencies, the distances between them, and the branches."""
