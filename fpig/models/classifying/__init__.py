"""How the classifier learns its tables."""
