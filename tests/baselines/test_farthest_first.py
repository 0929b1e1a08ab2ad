import re
import shutil
import subprocess
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import check_estimator

from fpig import FpigWarning, InputError
from fpig.baselines import FarthestFirst
from fpig.datasets import load_iris, load_wine

WEKA = Path("/usr/share/java/weka.jar")


def wekas_iris():
    """Weka ships the UCI copy, in which two rows differ from Fisher's."""
    values = load_iris()[0].to_numpy(copy=True)
    values[[34, 37]] = [4.9, 3.1, 1.5, 0.1]
    return values


def row_number(values, row):
    return int(np.abs(values - row).sum(axis=1).argmin())


def test_passes_scikit_learns_checks():
    results = check_estimator(FarthestFirst(), on_skip=None)
    assert "passed" in {result["status"] for result in results}


def test_picks_wekas_centres_on_iris():
    values = wekas_iris()
    model = FarthestFirst(3, first=row_number(values, [7.7, 3.0, 6.1, 2.3])).fit(values)
    assert model.cluster_centers_[1:].tolist() == [[4.3, 3.0, 1.1, 0.1], [4.9, 2.5, 4.5, 1.7]]
    assert np.bincount(model.labels_).tolist() == [41, 50, 59]


@pytest.mark.skipif(not (WEKA.exists() and shutil.which("java")), reason="Weka is not installed")
@pytest.mark.parametrize(("values", "k"), [(wekas_iris(), 3), (load_wine()[0].to_numpy(), 7)])
def test_labels_every_row_as_weka_does(values, k, tmp_path):
    header = [f"@attribute a{column} numeric" for column in range(values.shape[1])]
    arff = tmp_path / "table.arff"
    np.savetxt(
        arff, values, "%g", ",", header="\n".join(["@relation t", *header, "@data"]), comments=""
    )

    def weka(*options):
        command = ["java", "-cp", WEKA, "weka.clusterers.FarthestFirst", "-N", str(k), "-t", arff]
        return subprocess.run([*command, *options], capture_output=True, text=True).stdout

    first = re.search(r"Cluster 0\s+(.+)", weka())[1].split()
    labels = [int(line.split()[1]) for line in weka("-p", "0").splitlines() if line.strip()]
    model = FarthestFirst(k, first=row_number(values, np.array(first, dtype=float))).fit(values)
    assert model.labels_.tolist() == labels


@pytest.mark.parametrize("seed", range(10))
def test_radius_is_at_most_twice_the_best(seed):
    points = np.random.default_rng(seed).normal(size=(12, 2))
    distances = cdist(points, points)
    best = min(distances[:, rows].min(axis=1).max() for rows in combinations(range(12), 3))
    model = FarthestFirst(3, normalise=False, random_state=seed).fit(points)
    assert distances[:, model.center_indices_].min(axis=1).max() <= 2 * best
    assert np.array_equal(model.predict(points), model.labels_)


def test_units_and_constant_columns_do_not_matter():
    values = load_wine()[0].to_numpy()
    changed = np.column_stack([values * np.logspace(-12, 12, 13), np.full(len(values), 7.0)])
    model = FarthestFirst(4, first=0)
    assert np.array_equal(model.fit_predict(values), model.fit_predict(changed))


def test_warns_when_distinct_rows_run_out():
    with pytest.warns(FpigWarning, match="only 2 rows differ"):
        labels = FarthestFirst(3, first=0).fit_predict([[1], [1], [5], [5]])
    assert labels.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("settings", [{"n_clusters": 0}, {"n_clusters": 1.5}, {"first": 2}])
def test_names_a_bad_setting(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        FarthestFirst(**settings).fit([[1], [2]])
