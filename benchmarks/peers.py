"""Peer clusterers, each given the input that suits it."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.cluster import HDBSCAN, AgglomerativeClustering, KMeans, SpectralClustering
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import silhouette_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

AUTO_RANGE = range(2, 13)


def split_columns(frame: pd.DataFrame) -> tuple[list[str], list[str]]:
    numbers = list(frame.select_dtypes("number").columns)
    return numbers, [name for name in frame.columns if name not in numbers]


def encoder(frame: pd.DataFrame) -> object:
    """Return a transformer that imputes and standardises numbers, and one-hot encodes the rest."""
    numbers, categories = split_columns(frame)
    return make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
        (OneHotEncoder(sparse_output=False, handle_unknown="ignore"), categories),
    )


def sparse_encoder(frame: pd.DataFrame) -> object:
    """The same for a complete table, with scikit-learn's defaults."""
    numbers, categories = split_columns(frame)
    return make_column_transformer((StandardScaler(), numbers), (OneHotEncoder(), categories))


def encoded(frame: pd.DataFrame) -> np.ndarray:
    return encoder(frame).fit_transform(frame)


def _native(frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return standardised numbers and category codes, with NaN for the gaps of both."""
    numbers, categories = split_columns(frame)
    scaled = StandardScaler().fit_transform(frame[numbers]) if numbers else frame[[]].to_numpy()
    codes = (
        np.array([pd.factorize(frame[name])[0] for name in categories]).reshape(-1, len(frame)).T
    )
    return scaled, np.where(codes < 0, np.nan, codes)


def kprototypes(frame: pd.DataFrame, k: int, n_init: int = 3) -> np.ndarray:
    from kmodes.kmodes import KModes
    from kmodes.kprototypes import KPrototypes

    numbers, codes = _native(frame)
    numbers, codes = np.nan_to_num(numbers), np.nan_to_num(codes, nan=-1)
    if not codes.shape[1]:  # KPrototypes refuses numbers alone; it is then k-means.
        return KMeans(k, n_init=n_init, random_state=0).fit_predict(numbers)
    if not numbers.shape[1]:
        return KModes(k, n_init=n_init, random_state=0).fit_predict(codes)
    values, categorical = np.c_[codes, numbers], list(range(codes.shape[1]))
    try:
        model = KPrototypes(k, n_init=n_init, random_state=0)
        return model.fit_predict(values, categorical=categorical)
    except ValueError:  # Its own start can leave a cluster empty; it then asks for one.
        rows = np.random.default_rng(0).choice(len(frame), k, replace=False)
        model = KPrototypes(k, init=[numbers[rows], codes[rows]], n_init=1)
        return model.fit_predict(values, categorical=categorical)


def stepmix(frame: pd.DataFrame, k: int, n_init: int = 3) -> np.ndarray:
    from stepmix.stepmix import StepMix

    blocks = {}
    for kind, block in zip(("continuous", "categorical"), _native(frame), strict=True):
        varied = block[:, np.nanstd(block, axis=0) > 0]
        if varied.shape[1]:
            blocks[kind + "_nan" * bool(np.isnan(varied).any())] = varied
    parts = {kind: {"model": kind, "n_columns": block.shape[1]} for kind, block in blocks.items()}
    model = StepMix(k, measurement=parts, n_init=n_init, random_state=0, progress_bar=0)
    values = np.hstack(list(blocks.values()))
    return model.fit(values).predict(values)


def _kmeans_by_silhouette(frame: pd.DataFrame) -> np.ndarray:
    values = encoded(frame)
    fits = (KMeans(k, n_init=3, random_state=0).fit_predict(values) for k in AUTO_RANGE)
    sample = {"sample_size": 2000, "random_state": 0}
    return max(fits, key=lambda labels: silhouette_score(values, labels, **sample))


def _mixture_by_bic(frame: pd.DataFrame) -> np.ndarray:
    values = encoded(frame)
    fits = (GaussianMixture(k, random_state=0).fit(values) for k in AUTO_RANGE)
    return min(fits, key=lambda mixture: mixture.bic(values)).predict(values)


K_GIVEN: dict[str, Callable[[pd.DataFrame, int], np.ndarray]] = {
    "KMeans × 10": lambda frame, k: KMeans(k, n_init=10, random_state=0).fit_predict(
        encoded(frame)
    ),
    "Ward": lambda frame, k: AgglomerativeClustering(k).fit_predict(encoded(frame)),
    "Gaussian mixture": lambda frame, k: GaussianMixture(k, random_state=0).fit_predict(
        encoded(frame)
    ),
    "Spectral": lambda frame, k: SpectralClustering(
        k, affinity="nearest_neighbors", n_neighbors=10, random_state=0
    ).fit_predict(encoded(frame)),
    "KPrototypes": kprototypes,
    "StepMix": stepmix,
}
K_UNKNOWN: dict[str, Callable[[pd.DataFrame], np.ndarray]] = {
    "KMeans by silhouette": _kmeans_by_silhouette,
    "Gaussian mixture by BIC": _mixture_by_bic,
    "HDBSCAN": lambda frame: HDBSCAN(copy=True).fit_predict(encoded(frame)),
}
