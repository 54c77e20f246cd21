"""The SQLite model file: schema, blocks, views and every SQL statement."""
