"""A `TableReader` for each kind of table, and the rules for untidy ones."""
