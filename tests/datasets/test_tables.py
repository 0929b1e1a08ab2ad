import numpy as np
import pytest

from fpig.datasets import LOADERS, load_iris, load_paper_sample


@pytest.mark.parametrize(
    ("name", "shape", "n_classes"),
    [
        ("iris", (150, 4), 3),
        ("wine", (178, 13), 3),
        ("breast-cancer", (569, 30), 2),
        ("digits", (1797, 64), 10),
    ],
)
def test_loader_gives_values_and_matching_classes(name, shape, n_classes):
    frame, classes = LOADERS[name]()
    assert frame.shape == shape
    assert classes.nunique() == n_classes
    assert frame.index.equals(classes.index)
    assert classes.name not in frame


def test_each_row_of_the_papers_sample_is_a_floored_iris_row_of_that_class():
    iris, species = load_iris()
    numbers = species.map({"setosa": 1, "versicolor": 2, "virginica": 3})
    floored = np.floor(iris).assign(label=numbers).to_numpy().tolist()
    sample, classes = load_paper_sample()
    assert all(row in floored for row in sample.assign(label=classes).to_numpy().tolist())
