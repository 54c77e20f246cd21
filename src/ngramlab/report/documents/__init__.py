"""Pictures and pages of documents: maps, clusters and evaluations."""
