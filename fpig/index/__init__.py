"""`PairIndex`: rows, their postings and exact search, in one file."""
