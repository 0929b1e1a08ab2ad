"""Each command as a whole process. A peer is the script that an analyst would write instead."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.everything_inputs import K, Race, orders
from benchmarks.everything_pictures import album, book
from benchmarks.startup import FPIG_COMMAND
from fpig.table.writing import write_table

_ENCODE = """
import pandas as pd
from sklearn.preprocessing import StandardScaler
table = pd.read_csv("{}")
values = pd.get_dummies(table.drop(columns="label", errors="ignore")).astype(float)
values = StandardScaler().fit_transform(values.fillna(values.median()))
"""
_CLUSTER = f"""{_ENCODE.format("rows.csv")}
from sklearn.cluster import KMeans
table["cluster"] = KMeans({K}, random_state=0).fit_predict(values)
table.to_csv("out.csv", index=False)
"""
_CLASSIFY = f"""{_ENCODE.format("labelled.csv")}
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
cross_val_predict(LogisticRegression(), values, table["label"], cv=3)
LogisticRegression().fit(values, table["label"])
"""
_COPY = 'import pandas as pd; pd.read_csv("rows.csv").to_csv("out.csv", index=False)'
_TO_SQL = """
import sqlite3, pandas as pd
pd.read_csv("rows.csv").to_sql("rows", sqlite3.connect("rows.sqlite"), index=False)
"""


def _race(folder: Path, name: str, arguments: str, peer: str = "", script: str = "") -> Race:
    run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
    ours = partial(run, [FPIG_COMMAND, *name.split(), *arguments.split()])
    theirs = partial(run, [sys.executable, "-c", script]) if script else None
    return Race(f"`fpig {name}`", ours, peer, theirs, once=True)


def table_commands(large: bool, folder: Path) -> Iterator[Race]:
    frame, group = orders(large)
    write_table(frame, folder / "rows.csv")
    write_table(frame.assign(label=group)[:100_000], folder / "labelled.csv")
    write_table(frame.assign(label=group)[:10_000], folder / "few.csv")
    race = partial(_race, folder)
    yield race("cluster", f"rows.csv -k {K} -o out.csv --save model.fpig", "`KMeans`", _CLUSTER)
    yield race(
        "classify", "labelled.csv --label label --folds 3", "`LogisticRegression`", _CLASSIFY
    )
    yield race("predict", "model.fpig rows.csv -o out.csv", "pandas, only copying", _COPY)
    yield race("evaluate", "few.csv --label label --seeds 1")
    yield race("graph", "rows.csv -o graph.svg")


def index_commands(large: bool, folder: Path) -> Iterator[Race]:
    write_table(orders(large)[0], folder / "rows.csv")
    write_table(orders(False, seed=1)[0][:100], folder / "more.csv")
    race = partial(_race, folder)
    yield race("index build", f"rows.fpig rows.csv -k {K}", "`to_sql`", _TO_SQL)
    for command, arguments in {"add": "more.csv", "remove": "3 5", "search": "more.csv"}.items():
        yield race(f"index {command}", f"rows.fpig {arguments}")
    for command in ("info", "check", "compact", "refit"):
        yield race(f"index {command}", "rows.fpig")


def picture_commands(large: bool, folder: Path) -> Iterator[Race]:
    book(large, folder / "book")
    album(large, folder / "album")
    race = partial(_race, folder)
    yield race("words index", "book.fpig book")
    yield race("words search", "book.fpig France")
    yield race("words evaluate", "book --no-experiment")
    yield race("images index", "album.fpig album")
    yield race("images search", "album.fpig album/0.jpg")
    yield race("images cluster", f"album -k {K}")
