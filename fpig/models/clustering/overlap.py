"""The weight of rows that the clusters of two labellings share."""

import numpy as np


def shared_weights(
    first: np.ndarray, second: np.ndarray, weights: np.ndarray, shape: tuple[int, int] | None = None
) -> np.ndarray:
    """Return the weighted contingency table, with the `first` labels down."""
    shared = np.zeros(shape or (first.max() + 1, second.max() + 1))
    np.add.at(shared, (first, second), weights)
    return shared
