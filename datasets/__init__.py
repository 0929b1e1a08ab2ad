"""Small public tables, and generators of test data."""
