"""The methods that the two papers compare with."""

from fpig.baselines.farthest_first import FarthestFirst
from fpig.baselines.kmeans import KMeans, KMeansPlusPlus

__all__ = ["FarthestFirst", "KMeans", "KMeansPlusPlus"]
