"""From labelled rows to the tables that score any row."""
