"""One SQLite file, written atomically and checked when read."""
