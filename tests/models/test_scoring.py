"""The scoring kernels against the formulas of docs/methods.md, written with whole matrices."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from fpig import FPIGClassifier
from fpig.datasets.generated import make_customers
from fpig.models.scoring.coefficients import fit_coefficients
from fpig.models.scoring.terms import TermEstimator
from fpig.pairs.binning import Binning
from fpig.pairs.incidence import ScoreTables, count_labels, sum_by_token
from fpig.pairs.tokens import BINS, EDGES, NODES, Paths
from fpig.table.schema import Schema


@pytest.fixture(scope="module", params=[2, 3, 11])
def counted(request):
    """A mixed table's binning, feature weights, counts and terms, for some number of labels."""
    frame, segments = make_customers(700, seed=request.param)
    rng = np.random.default_rng(request.param)
    labels = (segments + 3 * rng.integers(4, size=700)) % request.param
    binning = Binning.fit(Schema.infer(frame).used, frame)
    counts = Paths(binning).count(binning.bins(frame), labels, np.ones(700), request.param)
    weights = rng.uniform(0.2, 1, len(binning.columns))
    return binning, weights, counts, TermEstimator(binning, weights).terms(counts)


def bin_counts(binning, counts, column):
    return counts[BINS][column * binning.slots :][: binning.sizes[column]]


def bandwidths(binning, counts, column):
    own = bin_counts(binning, counts, column)
    if not binning.ordered[column]:
        return np.full(own.shape[1], 1e-9)
    values, rows = binning.scaled[column, : len(own), None], own.sum(axis=0)
    scatter = (own * (values - (own * values).sum(axis=0) / rows) ** 2).sum(axis=0)
    variances = (scatter + 5 * scatter.sum() / rows.sum()) / (rows + 5)
    return np.maximum(1.2 * np.sqrt(variances) * rows ** (-1 / 6), 0.08)


def exponential_kernel(values, rate):
    steps = np.append(0, np.maximum(np.diff(values), 1e-6)).cumsum()
    return np.exp(-rate * np.abs(steps[:, None] - steps))


def medium_values(binning, column):
    groups, frequencies = binning.medium[column], binning.frequencies[column]
    totals = np.bincount(groups, frequencies)
    return (
        np.bincount(groups, frequencies * binning.scaled[column])[totals > 0] / totals[totals > 0]
    )


def test_a_bins_term_is_the_log_of_its_smoothed_density(counted):
    binning, weights, counts, terms = counted
    for column, weight in enumerate(weights):
        own = bin_counts(binning, counts, column)
        values, widths = binning.scaled[column, : len(own)].astype(float), np.ones(len(own))
        if binning.ordered[column]:
            widths = np.clip(np.gradient(np.r_[values[0], values, values[-1]])[1:-1], 1e-3, 0.5)
        smooth = np.empty(own.shape)
        for label, bandwidth in enumerate(bandwidths(binning, counts, column)):
            kernel = exponential_kernel(values, 2 / bandwidth)
            spread = kernel / (kernel @ widths)
            smooth[:, label] = spread @ (widths * (spread @ own[:, label]))
        background = (smooth.sum(axis=1, keepdims=True) + 1e-3) / (own.sum() + 1)
        expected = weight * np.log((smooth + background) / (own.sum(axis=0) + 1))
        seen = binning.ordered[column] | own.any(axis=1)
        found = terms[BINS][column * binning.slots :][: binning.slots]
        np.testing.assert_allclose(found[: len(own)][seen], expected[seen], atol=2e-3)
        np.testing.assert_allclose(found[-1], (own * expected).sum() / (own.sum() + 1), atol=2e-3)


def test_a_nodes_term_is_its_smoothed_pointwise_mutual_information(counted):
    binning, weights, counts, terms = counted
    slots, n_labels = binning.medium_slots, counts[BINS].shape[1]
    tables, found = (part[NODES].reshape(-1, slots, slots, n_labels) for part in (counts, terms))
    for node, label in np.ndindex(len(tables), n_labels):
        spreads = []
        for column in (node, node + 1):
            rate = 1.4 / bandwidths(binning, counts, column)[label]
            kernel = exponential_kernel(medium_values(binning, column), rate)
            spreads.append(kernel / kernel.sum(axis=0))
        cells = node, slice(len(spreads[0])), slice(len(spreads[1])), label
        joint = spreads[0] @ tables[cells] @ spreads[1].T
        first, second = joint.sum(axis=1, keepdims=True), joint.sum(axis=0)
        rows, pseudo = joint.sum() + 1, 1 / slots
        lift = (joint * rows + (first + second + pseudo) * pseudo) / (first + pseudo)
        lift /= second + pseudo
        expected = weights[node : node + 2].min() * np.log((lift * rows + 1) / (rows + 1))
        np.testing.assert_allclose(found[cells], expected, atol=2e-3)
    assert not found[:, -1].any() and not found[:, :, -1].any()


def test_an_edges_term_compares_its_count_with_what_its_nodes_predict(counted):
    _, weights, counts, terms = counted
    tables, found = (
        part[EDGES].reshape(-1, 5, 5, 5, part[EDGES].shape[1]) for part in (counts, terms)
    )
    for edge, first, middle, last in np.ndindex(len(tables), 4, 4, 4):
        through = tables[edge, :4, middle, :4]
        predicted = through[first].sum(axis=0) * through[:, last].sum(axis=0)
        predicted /= np.maximum(through.sum(axis=(0, 1)), 1)
        expected = weights[edge : edge + 3].min() * np.log(
            (through[first, last] + 5) / (predicted + 5)
        )
        np.testing.assert_allclose(found[edge, first, middle, last], expected, atol=1e-5)


@pytest.mark.parametrize("n_labels", [1, 3, 8, 19])
@pytest.mark.parametrize("n_windows", [1, 8, 21])
def test_sums_over_tokens_are_products_with_the_incidence_matrix(n_labels, n_windows):
    rng = np.random.default_rng(n_labels)
    tokens = rng.integers(30, size=(n_windows, 50), dtype=np.int32)
    incidence = (tokens[:, :, None] == np.arange(30)).sum(axis=0)
    table, values = rng.normal(size=(30, n_labels)), rng.random((50, n_labels))
    scores = ScoreTables([table], values[0]).add_up([tokens])
    np.testing.assert_allclose(scores, incidence @ table + values[0], atol=1e-4)
    np.testing.assert_allclose(sum_by_token(tokens, 30, values), incidence.T @ values, atol=1e-4)
    counts, labels = np.zeros((30, n_labels)), rng.integers(n_labels, size=50)
    count_labels(counts, tokens, labels, values[:, 0])
    np.testing.assert_allclose(counts, incidence.T @ (np.eye(n_labels)[labels] * values[:, :1]))


def test_coefficients_minimise_the_log_loss_and_drop_noise():
    rng = np.random.default_rng(0)
    base_scores = rng.normal(scale=2, size=(3, 3000, 4)).astype(np.float32)
    labels = (base_scores[0] + 0.5 * base_scores[1] + rng.gumbel(size=(3000, 4))).argmax(axis=1)
    base_scores[2] = -0.1 * base_scores[0] + base_scores[2]

    def loss(coefficients):
        scores = np.tensordot(coefficients, base_scores.astype(float), 1)
        return -log_softmax(scores, axis=1)[range(3000), labels].mean()

    best = minimize(loss, np.ones(3), bounds=[(0, None)] * 3).x
    found = fit_coefficients(base_scores, np.zeros(4), np.eye(4, dtype="f4")[labels], np.ones(3000))
    np.testing.assert_allclose(found, best, atol=0.03)
    np.testing.assert_allclose(found[:2], [1, 0.5], atol=0.08)


def test_a_class_for_each_row_leaves_nothing_to_validate_on():
    frame = {"width": [1, 5, 9], "ink": list("abc")}
    assert FPIGClassifier().fit(frame, list("xyz")).predict(frame).tolist() == list("xyz")
