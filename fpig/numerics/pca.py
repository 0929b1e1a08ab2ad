"""Principal components of centred (n_points, n_dimensions) arrays."""

import numpy as np

_EXACT_DIMENSIONS = 160
_OVERSAMPLING = 10


def principal_axes(
    centred: np.ndarray, rank: int, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return up to `rank` leading axes as columns, and their variances, the largest first."""
    weights = np.ones(len(centred)) if weights is None else weights
    scaled = centred * np.sqrt(weights / weights.sum(), dtype=centred.dtype)[:, None]
    basis = None
    if centred.shape[1] > max(_EXACT_DIMENSIONS, rank + _OVERSAMPLING):
        basis = principal_subspace(scaled, rank + _OVERSAMPLING)
        scaled = scaled @ basis
    variances, axes = np.linalg.eigh((scaled.T @ scaled).astype(np.float64))
    variances, axes = variances[::-1][:rank], axes[:, ::-1][:, :rank].astype(centred.dtype)
    return (axes if basis is None else basis @ axes), np.maximum(variances, 0)


def principal_subspace(centred: np.ndarray, rank: int) -> np.ndarray:
    """Return orthonormal columns that nearly span the leading axes, in no order.

    This is randomised subspace iteration (Halko, Martinsson and Tropp, 2011). A round costs
    O(n_points × n_dimensions × rank), far less than a decomposition.
    """
    n_points, n_dimensions = centred.shape
    if rank >= n_dimensions:
        return np.eye(n_dimensions, dtype=centred.dtype)
    sketch = np.random.default_rng(0).random((n_points, rank), np.float32) - np.float32(0.5)
    basis = centred.T @ sketch
    for _ in range(2):
        basis /= np.abs(basis).max() or 1  # Or the next products could overflow.
        basis = np.linalg.qr(centred.T @ (centred @ basis))[0]
    return basis
