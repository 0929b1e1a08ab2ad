import numpy as np
import pytest

from fpig.pairs.chain import chain_order
from fpig.pairs.tokens import chain_windows, token_count, tokenise


def test_a_token_is_its_window_and_bins_as_digits():
    bins = np.array([[0, 1], [2, 0], [3, 1]], dtype=np.uint8)
    assert tokenise(bins, 10, 2).tolist() == [[2, 10], [123, 101]]
    assert tokenise(bins, 10, 3).tolist() == [[23, 101]]
    assert token_count(3, 10, 2) == 200


def test_windows_of_a_chain():
    assert chain_windows(4, 3).tolist() == [[0, 1, 2], [1, 2, 3]]
    assert chain_windows(1, 2).tolist() == [[0, 0]]
    assert chain_windows(2, 3).shape == (0, 3)


@pytest.mark.parametrize("size", [1, 2, 5, 40])
def test_the_chain_recovers_a_hidden_line(size):
    positions = np.random.default_rng(size).permutation(size)
    strength = 1 / (1 + np.abs(positions[:, None] - positions))
    np.fill_diagonal(strength, 0)
    assert (np.abs(np.diff(positions[chain_order(strength)])) == 1).all()


def test_the_chain_holds_every_column_when_all_tie():
    assert sorted(chain_order(np.zeros((50, 50)))) == list(range(50))
