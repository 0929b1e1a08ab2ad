"""Index a transcribed book, score its search, and repeat the paper's experiment on it."""

import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from fpig.errors import InputError
from fpig.evaluation.words_scores import score_index
from fpig.evaluation.words_truth import read_truth
from fpig.images.reading import Paths
from fpig.progress import Progress, no_progress
from fpig.words import WordIndex
from fpig.words.features import Features

_CURVE_SHARE = 0.05


@dataclass(frozen=True)
class BookEvaluation:
    """The index's scores, and the table of `compare_methods` if the experiment was run."""

    scores: dict[str, float]
    trials: pd.DataFrame | None
    unreadable: list[str]

    def curves(self) -> pd.DataFrame:
        """Return each method's precision (rows) by recall (columns), at 5% of its clusters."""
        from fpig.evaluation.words_experiment import RECALLS

        assert self.trials is not None
        chosen = self.trials[self.trials["share"].isin([1, _CURVE_SHARE])]
        return pd.DataFrame(chosen["curve"].tolist(), chosen["method"], RECALLS)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the results for reading, by title."""
        kinds = {"typed": "Typed", "example": "By example"}
        scores = [
            {
                "queries": name,
                "count": self.scores[f"{kind}_queries"],
                "mAP": self.scores[f"{kind}_map"],
            }
            for kind, name in kinds.items()
        ]
        tables = {"Mean average precision of the top 100": pd.DataFrame(scores)}
        if self.trials is not None:
            for column, title in (
                ("precision", "Precision at 0% recall, by share of the clusters probed"),
                ("vector_share", "Share of the words scanned, by share of the clusters probed"),
            ):
                table = self.trials.pivot_table(column, ["method", "clusters"], "share", sort=False)
                tables[title] = _by_share(table.sort_index(axis=1))
            tables["Precision by recall, probing 5% of the clusters"] = _by_share(self.curves())
        return tables

    def to_json(self) -> dict[str, Any]:
        # pandas writes NaN as null, which plain JSON allows.
        scores = json.loads(str(pd.Series(self.scores, dtype=object).to_json()))
        trials = None if self.trials is None else self.trials.to_dict("records")
        return scores | {"experiment": trials}


def _by_share(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(columns="{:.0%}".format).rename_axis(columns=None).reset_index()


def evaluate_book(
    folder: str | os.PathLike[str],
    fonts: Paths | None = None,
    features: Features = "gradient",
    *,
    experiment: bool = True,
    progress: Progress = no_progress,
) -> BookEvaluation:
    """Evaluate on the pages that a folder's words.csv names. The index never sees that file."""
    folder = Path(folder)
    truth = read_truth(folder)
    if not truth:
        raise InputError(f"{folder / 'words.csv'} has no word of four or more letters.")
    names = sorted({place.page for found in truth.values() for at in found for place in at})
    with tempfile.TemporaryDirectory() as scratch:
        path, pages = Path(scratch, f"{folder.resolve().name}.fpig"), [folder / n for n in names]
        index = WordIndex.create(path, pages, fonts, features=features, progress=progress)
        shelf, *others = index.library.shelves.values()
        if others:
            raise InputError(
                f"The pages in {folder} are books of unlike type. Evaluate each apart."
            )
        if shelf.model is None:
            raise InputError(f"No printed words were found on the pages in {folder}.")
        scores, trials = score_index(index, folder, truth, progress), None
        if experiment:
            from fpig.evaluation.words_experiment import compare_methods

            trials = compare_methods(shelf, truth, progress)
    return BookEvaluation(scores, trials, index.unreadable)
