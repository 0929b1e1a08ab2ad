import pytest

from fpig import FPIG
from fpig.datasets import load_iris
from fpig.datasets.generated import make_customers


@pytest.fixture
def iris():
    return load_iris()


@pytest.fixture
def customers():
    return make_customers(600)


@pytest.fixture
def segments(customers):
    return FPIG(3).fit(customers[0])
