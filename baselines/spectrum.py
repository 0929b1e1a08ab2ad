"""The normalised affinity of spectral clustering, and the choice of its σ² from the data."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

_NEIGHBOUR = 7
_SCALES = 0.5, 1, 2
_NO_LEAK = 1e-6
_SMALLEST_CLUSTER = 4, 0.01  # In rows, and as a share of them.
_CLEAR_JUMP, _FAINT_JUMP = 1.6, 1.25  # Ratios of successive edges of the spanning tree.


class Spectrum:
    """D^-½ A D^-½ over the `linked` points. A point of weight w acts as w equal rows would."""

    def __init__(
        self,
        squares: np.ndarray,
        weights: np.ndarray,
        sigma2: float,
        most: int,
        linked: np.ndarray | None = None,
    ) -> None:
        affinity = np.exp(-np.minimum(squares / sigma2, 100))
        if linked is None:  # A stray row would be a cluster of its own.
            linked = np.flatnonzero(affinity @ weights > 1.5)
        if len(linked) < len(weights) / 2:
            linked = np.arange(len(weights))
        affinity, weights = affinity[np.ix_(linked, linked)], weights[linked]
        degrees = affinity @ weights
        self.linked, self.sigma2 = linked, sigma2
        self._most, self._volumes = min(most, len(weights)), weights * degrees
        self._normalised = affinity * np.sqrt(np.outer(weights / degrees, weights / degrees))

        # One minus an eigenvalue is how fast a random walk leaks out of a part of the graph.
        self._leaks = np.maximum(1 - np.linalg.eigvalsh(self._normalised)[::-1], 0)
        self.pieces = max(range(2, self._most + 1), key=self.clarity, default=1)
        if self._leaks[self._most - 1] < _NO_LEAK / 10:
            self.pieces = self._most

    def clarity(self, size: int) -> float:
        """Return how far the first `size` eigenvalues stand from the next."""
        if not 1 < size < len(self._leaks):
            return 0.0
        between, inside = self._leaks[size - 1 : size + 1]
        # The ratio of the two levels off at ten, and from there tighter parts are preferred.
        return inside**1.05 / (between + inside / 10 + _NO_LEAK)

    @property
    def is_crisp(self) -> bool:
        """Whether the pieces are compact and well apart, as arcs of a ring are not."""
        return self.clarity(self.pieces) > 4 and self._leaks[self.pieces] > 0.01

    def vectors(self) -> np.ndarray:
        """Return the leading eigenvectors, scaled so that a cluster's rim lies with its core."""
        vectors = np.linalg.eigh(self._normalised)[1][:, ::-1][:, : self._most]
        return vectors / np.sqrt(self._volumes)[:, None]


def choose_spectrum(
    squares: np.ndarray, weights: np.ndarray, sigma2: float | None, size: int | None, most: int
) -> Spectrum:
    """Return the spectrum to cluster in, from squared distances. `size` is the number wanted."""
    most = size or most
    if sigma2 is not None:
        return Spectrum(squares, weights, sigma2, most)
    neighbour = min(_NEIGHBOUR, max(1, len(squares) // 10), len(squares) - 1)
    local = float(np.quantile(np.partition(squares, neighbour)[:, neighbour], 0.75)) or 1.0
    spectra = (Spectrum(squares, weights, scale * local, most) for scale in _SCALES)
    best = max(spectra, key=lambda spectrum: spectrum.clarity(size or spectrum.pieces))
    parted = _parted_at_gaps(squares, weights, size, most)
    return best if parted is None or (best.is_crisp and best.pieces >= parted.pieces) else parted


def _parted_at_gaps(
    squares: np.ndarray, weights: np.ndarray, size: int | None, most: int
) -> Spectrum | None:
    """Return a spectrum whose σ² falls in a jump in the lengths of the spanning tree's edges.

    Clusters of unlike density, such as rings, have no one local scale, but do show such a jump.
    """
    if len(weights) < 2:
        return None
    merges = linkage(np.sqrt(squares[np.triu_indices(len(weights), 1)]), "single")
    smallest = max(_SMALLEST_CLUSTER[0], _SMALLEST_CLUSTER[1] * weights.sum())
    masses, edges = weights.tolist(), []
    for left, right, length, _ in merges:
        sides = masses[int(left)], masses[int(right)]
        masses.append(sum(sides))
        if min(sides) >= smallest:
            edges.append(length)
    usual = 0 if len(edges) == len(merges) else np.quantile(merges[:, 2], 0.9)
    lengths = np.maximum([*reversed(edges), 0], max(usual, 1e-9 * merges[-1, 2], 1e-150))
    jumps = (lengths[:-1] / lengths[1:])[: most - 1]
    if size is not None:
        jumps[: size - 2] = 0
    if jumps.max(initial=0) < _FAINT_JUMP:
        return None
    cut = int(np.flatnonzero(jumps >= min(jumps.max(), _CLEAR_JUMP))[-1])
    between, inside = lengths[cut : cut + 2]
    parts = fcluster(merges, (between + inside) / 2, "distance")
    linked = np.flatnonzero(np.bincount(parts, weights)[parts] >= smallest)
    # The weakest link inside a cluster is then e^16 times the strongest between two.
    spectrum = Spectrum(squares, weights, (between**2 - inside**2) / 16, most, linked)
    spectrum.pieces = cut + 2
    return spectrum
