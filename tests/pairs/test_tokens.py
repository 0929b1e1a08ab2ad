import numpy as np
import pytest

from fpig.pairs.order import chain_order
from fpig.pairs.tokens import Tokeniser, chain_windows


def test_tokens_number_each_windows_combinations():
    tokeniser = Tokeniser([2, 3, 4], [[0, 1], [2, 0]])
    bins = np.array([[0, 1], [2, 0], [3, 1]], dtype=np.uint8)
    assert tokeniser.tokens(bins).tolist() == [[2, 3], [6 + 6, 6 + 3]]
    assert tokeniser.n_tokens == 14


def test_windows_of_a_chain():
    assert chain_windows(4, 3).tolist() == [[0, 1, 2], [1, 2, 3]]
    assert chain_windows(1, 2).tolist() == [[0, 0]]
    assert chain_windows(2, 3).shape == (0, 3)


@pytest.mark.parametrize("size", [1, 2, 5, 40])
def test_the_chain_recovers_a_hidden_line(size):
    places = np.random.default_rng(size).permutation(size)
    strength = 1 / (1 + np.abs(places[:, None] - places))
    np.fill_diagonal(strength, 0)
    assert (np.abs(np.diff(places[chain_order(strength)])) == 1).all()


def test_the_chain_holds_every_column_when_all_tie():
    assert sorted(chain_order(np.zeros((50, 50)))) == list(range(50))
