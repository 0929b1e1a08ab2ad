import numpy as np
import pandas as pd
import pytest

from fpig import InputError

SENTENCES = pd.DataFrame(
    [[6, 2, 4, 1], [5, 2, 4, 1], [2, 4, 2, 4], [6, 3, 6, 2]], index=list("pqrs")
).add_prefix("c")


def found(index, path):
    return [tuple(row) for row in index.lookup(path).itertuples(index=False)]


def test_a_pair_is_found_wherever_it_stands_with_its_frequency(create):
    index = create(SENTENCES)
    assert found(index, (2, 4)) == [("p", 1, [1]), ("q", 1, [1]), ("r", 2, [0, 2])]
    assert found(index, (6, 2)) == [("p", 1, [0]), ("s", 1, [2])]
    assert found(index, (7, 2)) == found(index, ("six", 2)) == []


def test_a_path_is_its_pairs_in_a_row(create):
    index = create(SENTENCES)
    assert found(index, [(6, 2), (2, 4)]) == found(index, (6, 2, 4)) == [("p", 1, [0])]
    assert found(index, (6, 2, 4, 1, 1)) == []
    with pytest.raises(InputError, match="3 follows 2"):
        index.lookup([(6, 2), (3, 4)])
    with pytest.raises(InputError, match="a pair such as"):
        index.lookup("62")


def test_postings_follow_adds_and_removes(create):
    index = create(SENTENCES)
    index.remove("p")
    index.add(pd.DataFrame([[9, 9, 6, 2]], index=["t"], columns=SENTENCES.columns))
    assert found(index, (6, 2)) == [("s", 1, [2]), ("t", 1, [2])]
    assert found(index, (9, 9)) == [("t", 1, [0])]


def test_named_values_match_a_plain_selection(create, make_rows):
    rows = make_rows(3000)
    index = create(rows)
    more = make_rows(500, seed=1, start=3000, drift=0.3)
    index.add(more)
    rows = pd.concat([rows, more])
    rng = np.random.default_rng(0)
    for _ in range(40):
        names = rng.choice(["colour", "floors", "maker", "constant", "used"], 2, replace=False)
        wanted = rows.iloc[rng.integers(len(rows))][names]
        same = (rows[names] == wanted) | (rows[names].isna() & wanted.isna())
        assert index.lookup(wanted.to_dict())["id"].tolist() == list(rows.index[same.all(axis=1)])


def test_a_measurement_stands_for_its_bin(index, table):
    edges = index.columns().set_index("column")["edges"]["width"]
    low, high = edges[edges <= 0.1].max(), edges[edges > 0.1].min()
    expected = table.query(f"{low} <= width < {high} and colour == 'red'").index.tolist()
    assert len(expected) > 1
    assert index.lookup((0.1, "red"))["id"].tolist() == expected
    assert index.lookup((-1000, "red")).empty
