"""Seeded tables with known clusters, for tests and benchmarks."""

import numpy as np
import pandas as pd

_STEP = 100_000


def make_blobs(
    n_rows: int, n_columns: int = 16, k: int = 8, spread: float = 1.0, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Draw Gaussian clusters of unit variance.

    Parameters
    ----------
    n_rows : int
    n_columns : int, default=16
    k : int, default=8
    spread : float, default=1
        The deviation of the centres.
    seed : int, default=0

    Returns
    -------
    values : array of shape (n_rows, n_columns)
    clusters : array of shape (n_rows,)
    """
    rng = np.random.default_rng(seed)
    centres = rng.normal(scale=spread, size=(k, n_columns))
    labels, values = rng.integers(k, size=n_rows), rng.standard_normal((n_rows, n_columns))
    for start in range(0, n_rows, _STEP):  # In steps, so that memory holds one copy.
        values[start : start + _STEP] += centres[labels[start : start + _STEP]]
    return values, labels


def make_customers(
    n_rows: int, gaps: float = 0.03, seed: int = 0
) -> tuple[pd.DataFrame, np.ndarray]:
    """Draw a mixed table of three customer segments.

    Parameters
    ----------
    n_rows : int
    gaps : float, default=0.03
        The share of missing cells.
    seed : int, default=0

    Returns
    -------
    frame : DataFrame
    segments : array of shape (n_rows,)
    """
    rng = np.random.default_rng(seed)
    labels = rng.choice(3, n_rows, p=[0.5, 0.3, 0.2])

    def mostly(*levels: str) -> np.ndarray:
        return np.array(levels)[np.where(rng.random(n_rows) < 0.8, labels, rng.choice(3, n_rows))]

    days = rng.normal(np.array([1500, 900, 200])[labels], 110).astype(int)
    frame = pd.DataFrame(
        {
            "age": rng.normal(np.array([26, 44, 65])[labels], 5).round(),
            "spend": rng.lognormal(np.array([3.0, 5.5, 4.2])[labels], 0.35).round(2),
            "visits": rng.poisson(np.array([14, 6, 2])[labels]),
            "plan": mostly("free", "family", "basic"),
            "channel": mostly("app", "web", "shop"),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, unit="D"),
        }
    )
    return frame.mask(rng.random(frame.shape) < gaps), labels
