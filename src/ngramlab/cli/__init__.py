"""The `ngram` command: parse, call the library, print. One module a command family, loaded on demand."""
