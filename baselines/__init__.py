"""The methods that the two papers compare with."""

from fpig.baselines.auto_spectral import AutoSpectral
from fpig.baselines.farthest_first import FarthestFirst
from fpig.baselines.ghsom import GHSOM
from fpig.baselines.kmeans import KMeans, KMeansPlusPlus
from fpig.baselines.som import SOM

__all__ = ["GHSOM", "SOM", "AutoSpectral", "FarthestFirst", "KMeans", "KMeansPlusPlus"]
