"""From files to documents, sentences and token ids; the vocabulary; tables."""
