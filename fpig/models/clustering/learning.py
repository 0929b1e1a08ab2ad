"""From a sample of a table to a fitted clusterer, under either objective."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from fpig.models.chunks import sample_rows
from fpig.models.clustering.choice import Curve
from fpig.models.clustering.clusters import Clustering
from fpig.models.clustering.following import Predecessor
from fpig.models.clustering.sse import fit_centres, regroup_by_centres
from fpig.models.clustering.trust import PendingTrust, Recluster, mean_jaccard
from fpig.models.description import Description
from fpig.models.explanation import pending_importances
from fpig.models.fitted import Fitted
from fpig.models.labeller import Labeller
from fpig.models.sample import bin_sample
from fpig.models.scoring.centres import SSE_METHOD, CentreScorer
from fpig.models.scoring.scorer import Block
from fpig.models.scoring.shapes import ShapeScorer
from fpig.models.scoring.tables import TableScorer
from fpig.pairs.tokens import Paths
from fpig.table.matrix import complete_numbers
from fpig.table.sample import RowSample, merge
from fpig.table.schema import Schema

SAMPLE = sample_rows(20_000, 4_000_000)
SSE_SAMPLE = sample_rows(150_000, 12_000_000)


class Learnt(NamedTuple):
    """`names` are those that clusters take over from a predecessor."""

    fitted: Fitted
    curve: Curve | None
    trust: PendingTrust
    importances: Callable[[], np.ndarray]
    names: dict[int, str]


def learn_clusters(
    schema: Schema,
    sample: RowSample,
    sizes: range,
    by_centres: bool,
    column_weights: Mapping[str, float],
    predecessor: Predecessor | None,
    seed: int,
) -> Learnt:
    """Cluster a sample into one of some `sizes`. `by_centres` is the sse objective."""
    size = SAMPLE(sample.frame.shape[1])
    few = sample if len(sample.frame) <= size else merge([sample], size)
    binned = bin_sample(schema.used, few.frame, few.weights, seed)
    binning, rows = binned.binning, binned.rows
    weights = np.array([column_weights.get(name, 1.0) for name in binning.names])
    clustering = Clustering(binned, weights, seed)
    grouping, curve = (None, None) if by_centres and len(sizes) == 1 else clustering.group(sizes)
    k = sizes.start if grouping is None else grouping.responsibilities.shape[1]
    scorer: TableScorer | ShapeScorer | CentreScorer
    if by_centres or grouping is None:
        scorer = _centres(schema, sample, k, column_weights, predecessor, seed)
        k, block = len(scorer.centres), Block(few.frame, binning)
        labels = scorer.labels(block)[binned.sources]
        counts = Paths(binning).count(rows.bins, labels, rows.weights, k)
        recluster: Recluster = partial(regroup_by_centres, scorer.points(block)[binned.sources], k)
    else:
        if predecessor and predecessor.labeller.n_labels == k:
            earlier = predecessor.labeller.labels(few.frame)[binned.sources]
            grouping = clustering.continued(earlier, grouping, predecessor.has_shifted(few.frame))
        scorer, counts, labels = clustering.tables(grouping)
        k = int(labels.max()) + 1
        recluster = partial(clustering.regroup, k)
    names: dict[int, str] = {}
    if predecessor:
        order, names = predecessor.match(few.frame.take(binned.sources), labels, rows.weights, k)
        scorer, labels = scorer.take(order), order.argsort()[labels]
        counts = [table[:, order] for table in counts]
    trust = PendingTrust(
        partial(clustering.structure, labels, 1 in sizes),
        partial(clustering.is_apart, labels, isinstance(scorer, ShapeScorer)),
        partial(mean_jaccard, labels, rows.weights, k, recluster, seed),
    )
    description = Description.fit(binning, rows.bins, labels, rows.weights, k)
    fitted = Fitted(Labeller(schema, binning, scorer, k), counts, description, 1.0)
    return Learnt(
        fitted, curve, trust, pending_importances(fitted.labeller, few.frame, binned), names
    )


def _centres(
    schema: Schema,
    sample: RowSample,
    k: int,
    column_weights: Mapping[str, float],
    predecessor: Predecessor | None,
    seed: int,
) -> CentreScorer:
    scales = np.sqrt([column_weights.get(column.name, 1.0) for column in schema.used])
    points = complete_numbers(schema.used, sample.frame, SSE_METHOD) * scales
    weights = np.ones(len(points)) if sample.weights is None else sample.weights
    earlier = predecessor.labeller.scorer if predecessor else None
    start = earlier.centres * scales if isinstance(earlier, CentreScorer) else None
    return CentreScorer(schema.used, scales, fit_centres(points, weights, k, seed, start) / scales)
