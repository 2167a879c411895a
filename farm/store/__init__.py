"""The SQLite store: one module of queries per group of tables."""
