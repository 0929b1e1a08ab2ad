"""The method's core, in the order that data flows: bins, chain, tokens, counts and postings."""
