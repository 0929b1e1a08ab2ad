"""The default clustering of a sample, from its rows to its scoring tables."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fpig.models.clustering import constants
from fpig.models.clustering.choice import Curve
from fpig.models.clustering.em import run_em
from fpig.models.clustering.following import matched_share
from fpig.models.clustering.mixture import MixtureSearch
from fpig.models.clustering.shapes import ShapeSearch, shape_columns
from fpig.models.clustering.space import FeatureSpace
from fpig.models.clustering.structure import Structure, find_structure
from fpig.models.clustering.validity import silhouette
from fpig.models.feature_weights import learn_feature_weights
from fpig.models.sample import BinnedSample, hard_responsibilities
from fpig.models.scoring.blend import Stacking
from fpig.models.scoring.shapes import ShapeScorer
from fpig.models.scoring.tables import TableScorer
from fpig.numerics.softmax import best_labels
from fpig.pairs.tokens import Paths, Tables


class Clusters(NamedTuple):
    """A scorer, the counts behind it, and the labels that it gives the sample's rows."""

    scorer: TableScorer | ShapeScorer
    counts: Tables
    labels: np.ndarray


class Grouping(NamedTuple):
    """The rows' responsibilities and, if the clusters are shapes, the scorer that holds them."""

    responsibilities: np.ndarray
    shapes: ShapeScorer | None = None


class Clustering:
    """The steps from a sample to its clusters."""

    def __init__(self, sample: BinnedSample, column_weights: np.ndarray, seed: int) -> None:
        self._sample, self._seed = sample, seed
        self._shape_columns, self._has_joint_shape_columns = shape_columns(sample, column_weights)
        weights = learn_feature_weights(sample.evidence)
        if self._has_joint_shape_columns:
            weights[sample.evidence.telling() < 1] *= constants.NOISE_BESIDE_SHAPES
            weights[self._shape_columns] = 1 / sample.evidence.copies[self._shape_columns]
        weights *= column_weights * np.where(sample.binning.ordered, 1, constants.CATEGORY_WEIGHT)
        self._space = FeatureSpace.of(sample.binning, weights / weights.max(), sample.rows)

    def group(self, sizes: range) -> tuple[Grouping, Curve | None]:
        """Return the best grouping of one of the sizes and, if there were several, their scores."""
        if len(sizes) == 1:
            return _given(self._space, self._own_shapes, sizes.start, self._seed), None
        shapes = self._own_shapes
        # Along a shape all cuts are alike, so runs would agree on nothing.
        search = MixtureSearch(
            self._space, sizes.start, self._seed, not (shapes and shapes.has_gaps)
        )
        responsibilities, curve = search.best(self._sample, sizes)
        k = responsibilities.shape[1]
        if shapes is None or (k == 1 and not self._has_joint_shape_columns):
            return Grouping(responsibilities), curve
        natural = shapes.natural_size(best_labels(responsibilities))
        if natural is not None and natural != k and natural in sizes:
            k, responsibilities = natural, search.given(natural)
        return _against_shapes(self._space, responsibilities, shapes, k), curve

    def continued(self, earlier: np.ndarray, fresh: Grouping, has_shifted: bool) -> Grouping:
        """Return the `earlier` labels, refined on these rows, unless `fresh` ones are called for.

        They are if a cluster has no rows left, or if the rows have shifted and it scores better.
        """
        space, k = self._space, fresh.responsibilities.shape[1]
        weights, start = space.rows.weights, hard_responsibilities(earlier, space.rows.weights, k)
        if len(np.unique(earlier)) < k:
            return fresh
        rivals = [
            Grouping(run_em(model, start, weights, constants.FOLLOWING_ROUNDS))
            for model in (space.gaussian, space.graph)
        ]
        agreements = [
            matched_share(best_labels(one.responsibilities), earlier, weights)
            for one in [*rivals, fresh]
        ]
        nearest = [*rivals, fresh][int(np.argmax(agreements))]
        if (
            max(agreements) < constants.FOLLOWED_SHARE
            or len(np.unique(best_labels(nearest.responsibilities))) < k
        ):
            nearest = Grouping(start)
        if not has_shifted:
            return nearest
        search = MixtureSearch(space, k, self._seed)
        new, old = (search.score(best_labels(one.responsibilities)) for one in (fresh, nearest))
        return (
            fresh if fresh.shapes is not None or new > constants.CLEARLY_BETTER * old else nearest
        )

    def regroup(self, k: int, rows: np.ndarray, weights: np.ndarray, seed: int) -> np.ndarray:
        """Return the labels of some of the rows, clustered afresh in the same space."""
        space = self._space.take(rows, weights)
        return best_labels(_given(space, self._shapes(space), k, seed).responsibilities)

    def structure(self, labels: np.ndarray, was_chosen: bool) -> Structure:
        """Say what kind of clusters the table has. `was_chosen` if one cluster was an option."""
        found = find_structure(self._sample)
        if found == "joint":
            return found
        shapes = self._own_shapes if self._has_joint_shape_columns else None
        if shapes is not None and shapes.natural_size(np.zeros_like(labels)):
            return "joint"
        if found == "none" and was_chosen and labels.any():
            # Far clusters, and plain ones in a tiny table, are too few rows for the tests.
            return "joint" if self._columns_that_part(labels) > 1 else "marginal"
        return found

    def is_apart(self, labels: np.ndarray, are_shapes: bool) -> bool:
        """Say whether there is room between the clusters."""
        few = slice(constants.SEARCH_ROWS)
        points, weights = self._space.points[few], self._space.rows.weights[few]
        return are_shapes or silhouette(points, weights, labels[few]) >= constants.LEAST_SILHOUETTE

    def tables(self, grouping: Grouping) -> Clusters:
        """Return the scorer of a grouping. Clusters go by size, and none is empty."""
        rows, binning = self._space.rows, self._space.binning
        scorer: TableScorer | ShapeScorer
        if grouping.shapes is None:
            scorer, counts, labels = _fit_tables(self._space, grouping.responsibilities)
        else:
            scorer, labels = grouping.shapes, best_labels(grouping.responsibilities)
            counts = Paths(binning).count(rows.bins, labels, rows.weights, labels.max() + 1)
        sizes = np.bincount(labels, rows.weights)
        order = np.argsort(-sizes, kind="stable")
        kept = order[: np.count_nonzero(sizes)]
        scorer = scorer.take(kept)
        counts = scorer.counts if isinstance(scorer, TableScorer) else [t[:, kept] for t in counts]
        return Clusters(scorer, counts, order.argsort()[labels])

    @cached_property
    def _own_shapes(self) -> ShapeSearch | None:
        return self._shapes(self._space)

    def _shapes(self, space: FeatureSpace) -> ShapeSearch | None:
        if not len(self._shape_columns):
            return None
        shapes = ShapeSearch(space.binning, self._shape_columns, space.rows)
        return shapes if shapes.is_possible() else None

    def _columns_that_part(self, labels: np.ndarray) -> int:
        """Count the columns in which the last cluster lies a deviation or more from the first."""
        values = self._space.binning.scaled_values(self._space.rows.bins)
        first, last = (values[:, labels == label].mean(axis=1) for label in (0, labels.max()))
        return int((np.abs(first - last) >= 1).sum())


def _given(space: FeatureSpace, shapes: ShapeSearch | None, k: int, seed: int) -> Grouping:
    return _against_shapes(space, MixtureSearch(space, k, seed).given(k), shapes, k)


def _against_shapes(
    space: FeatureSpace, responsibilities: np.ndarray, shapes: ShapeSearch | None, k: int
) -> Grouping:
    """Return k shapes if they cut clearly less than any mixture, and else the mixture."""
    if k == 1 or shapes is None or (scorer := shapes.scorer(k)) is None:
        return Grouping(responsibilities)
    labels, weights = best_labels(scorer.bin_scores(space.rows.bins)), space.rows.weights
    if len(np.unique(labels)) < k or not shapes.cuts_less(labels, best_labels(responsibilities)):
        return Grouping(responsibilities)
    start = hard_responsibilities(labels, weights, k)
    smooth = run_em(space.gaussian, start, weights, constants.FINAL_ROUNDS)
    if len(np.unique(best_labels(smooth))) < k or shapes.cuts_less(labels, best_labels(smooth)):
        return Grouping(start, scorer)
    return Grouping(smooth)


def _fit_tables(
    space: FeatureSpace, responsibilities: np.ndarray
) -> tuple[TableScorer, Tables, np.ndarray]:
    """Return tables that reproduce the responsibilities, their counts and their labels."""
    rows, binning, labels = space.rows, space.binning, best_labels(responsibilities)
    k, n_folds = int(labels.max()) + 1, 1 if len(rows) <= 2 * constants.SEARCH_ROWS else 2
    stacking = Stacking(
        binning, rows, responsibilities[:, :k].copy(), space.feature_weights, n_folds, False
    )
    blend, counts = stacking.fit()[0], stacking.counts
    scorer = TableScorer.from_counts(binning, blend, counts)
    scores = scorer.bin_scores(rows.bins)
    offsets = _offsets_against_emptiness(scores, labels)
    if offsets.any():
        scorer = TableScorer.from_counts(binning, replace(blend, offsets=offsets), counts)
        scores = scorer.bin_scores(rows.bins)
    return scorer, counts, best_labels(scores)


def _offsets_against_emptiness(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Raise the score of each cluster that wins no row, until it wins the likeliest of its own."""
    offsets = np.zeros(scores.shape[1], np.float32)
    for _ in range(len(offsets)):
        raised = scores + offsets
        won = np.bincount(raised.argmax(axis=1), minlength=len(offsets))
        empty = np.flatnonzero((won == 0) & (np.bincount(labels) > 0))
        if not len(empty):
            break
        own = raised[labels == empty[0]]
        offsets[empty[0]] += np.median(own.max(axis=1) - own[:, empty[0]]) + 1e-3
    return offsets
