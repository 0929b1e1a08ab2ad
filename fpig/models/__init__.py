"""The clusterer and the classifier."""
