"""Pair tokens, and the order of the columns that are paired."""
