"""Vector search through clusters with a PCA in each."""
