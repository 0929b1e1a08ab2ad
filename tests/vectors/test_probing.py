import numpy as np
import pytest
from sklearn.datasets import make_blobs

from fpig.evaluation.probing import five_partitioners, precision_at_zero_recall, probing_table
from fpig.evaluation.probing_plots import probing_figure, write_probing_figure


def test_precision_at_zero_recall_is_the_best_at_any_depth():
    is_right = np.array([[1, 0, 0], [0, 1, 1], [0, 0, 0]], bool)
    assert precision_at_zero_recall(is_right) == pytest.approx((1 + 2 / 3 + 0) / 3)


def test_probing_every_cluster_equals_the_scan(tmp_path):
    X, classes = make_blobs(1_300, 6, centers=8, cluster_std=4, random_state=0)
    partitioners = five_partitioners(n_clusters=10) | {"$x^$": None}
    table = probing_table(
        X[50:],
        X[:50],
        lambda found: classes[50:][found] == classes[:50, None],
        partitioners,
        shares=[0.1, 1],
    )
    whole, part = (table[(table.cluster_share == 1) == is_all] for is_all in (True, False))
    assert whole.method.tolist() == ["Sequential scan", *partitioners]
    assert (whole.vector_share == 1).all()
    assert whole.recall.min() > 0.99
    assert np.ptp(whole.precision) < 0.01
    assert part.vector_share.between(0.05, 0.3).all()

    line = probing_figure(table).axes[2].lines[0]
    assert line.get_ydata().tolist() == table.vector_share[table.method == "k-means"].tolist()
    write_probing_figure(table, tmp_path / "figures.png", "$y^$")
    assert (tmp_path / "figures.png").read_bytes().startswith(b"\x89PNG")
