"""From a sample of rows to its clusters."""
