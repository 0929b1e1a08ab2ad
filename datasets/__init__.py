"""Small public tables, and generators of test data."""

from fpig.datasets.tables import (
    LOADERS,
    load_breast_cancer,
    load_digits,
    load_iris,
    load_paper_sample,
    load_wine,
)

__all__ = [
    "LOADERS",
    "load_breast_cancer",
    "load_digits",
    "load_iris",
    "load_paper_sample",
    "load_wine",
]
