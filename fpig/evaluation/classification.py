"""How well a classifier does on rows that it has not seen."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

MAX_MATRIX_CLASSES = 30
_LEAST_CHANCE = 1e-15
_CALIBRATION_GROUPS = 10


@dataclass(frozen=True)
class Predictions:
    """For each row, the numbers of its true and its predicted class, and each class's chance."""

    classes: np.ndarray
    true: np.ndarray
    predicted: np.ndarray
    chances: np.ndarray
    weights: np.ndarray

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.true, self.weights, len(self.classes))

    @cached_property
    def confusion(self) -> np.ndarray:
        """The weight of each true class (down) that was given each class (across)."""
        size = len(self.classes)
        cells = np.bincount(self.true * size + self.predicted, self.weights, size**2)
        return cells.reshape(size, size).astype(self.weights.dtype)

    @property
    def recalls(self) -> np.ndarray:
        return self.confusion.diagonal() / np.where(self.sizes > 0, self.sizes, np.nan)

    def scores(self) -> list[tuple[str, str, str]]:
        """Return each measure's name and value, and its value for a guess from the sizes alone."""
        shares = self.sizes[self.sizes > 0] / self.sizes.sum()
        own = np.maximum(self.chances[np.arange(len(self.true)), self.true], _LEAST_CHANCE)
        log_loss = np.average(-np.log(own), weights=self.weights)
        accuracy = self.confusion.trace() / self.sizes.sum()
        areas = [
            roc_auc_score(self.true == label, self.chances[:, label], sample_weight=self.weights)
            for label in np.flatnonzero((self.sizes > 0) & (self.sizes < self.sizes.sum()))
        ]
        return [
            ("Accuracy", f"{accuracy:.1%}", f"{shares.max():.1%}"),
            ("Balanced accuracy", f"{np.nanmean(self.recalls):.1%}", f"{1 / len(shares):.1%}"),
            *([("AUC", f"{np.mean(areas):.3f}", "0.500")] if len(shares) > 1 else []),
            ("Log loss", f"{log_loss + 0:.3f}", f"{shares @ np.log(1 / shares):.3f}"),
        ]

    def commonest_confusions(self) -> pd.DataFrame:
        wrong = self.confusion * (1 - np.eye(len(self.classes), dtype=int))
        cells = np.argsort(-wrong, axis=None, kind="stable")[:MAX_MATRIX_CLASSES]
        true, predicted = np.unravel_index(cells[wrong.ravel()[cells] > 0], wrong.shape)
        names = {"true": self.classes[true], "predicted": self.classes[predicted]}
        return pd.DataFrame(names | {"rows": wrong[true, predicted]})

    def gains(self, label: int, shares: np.ndarray) -> np.ndarray:
        """Return how much of a class lies in such shares of the rows, taken likeliest first."""
        # Rows of equal chance are taken together, as their order says nothing.
        _, ranks = np.unique(-self.chances[:, label], return_inverse=True)
        taken, found = (
            np.append(0, np.bincount(ranks, weights).cumsum())
            for weights in (self.weights, self.weights * (self.true == label))
        )
        return np.interp(shares, taken / taken[-1], found / found[-1])

    def calibration(self, label: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Return the stated and the observed chance of a class, or of each row's likeliest.

        Rows go into groups of equal size by the stated chance.
        """
        labels = self.chances.argmax(axis=1) if label is None else label
        stated = self.chances[np.arange(len(self.true)), labels]
        cuts = np.quantile(stated, np.linspace(0, 1, _CALIBRATION_GROUPS + 1)[1:-1])
        _, groups = np.unique(np.searchsorted(cuts, stated), return_inverse=True)
        sizes, said, seen = (
            np.bincount(groups, self.weights * part) for part in (1, stated, self.true == labels)
        )
        return said / sizes, seen / sizes
