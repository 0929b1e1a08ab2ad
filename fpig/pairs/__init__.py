"""Pair tokens, their inverted index, and exact search through it."""
