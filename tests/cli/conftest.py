import signal
import sys
import warnings
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from fpig.cli import console
from fpig.cli.main import main
from fpig.numerics import kernels


@pytest.fixture
def fpig(capfd, monkeypatch, tmp_path):
    """Run the command in this process, in an empty folder, and return its status, out and err."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(console, "_LOG_SECONDS", float("inf"))  # Compiling makes a run long.
    monkeypatch.setattr(kernels, "_PATIENCE_SECONDS", float("inf"))
    monkeypatch.setattr(signal, "signal", lambda number, handler: None)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["fpig", *map(str, arguments)])
        with warnings.catch_warnings(), pytest.raises(SystemExit) as leaving:
            main()
        out, err = capfd.readouterr()
        return SimpleNamespace(status=leaving.value.code, out=out, err=err)

    return run


@pytest.fixture
def customers(tmp_path):
    """Write customers.csv, in which row r is of group r % 3, and return its cells as text."""
    random, group = np.random.default_rng(0), np.arange(90) % 3
    days = pd.to_timedelta(400 * group + random.integers(0, 60, 90), "D")
    frame = pd.DataFrame(
        {
            "id": [f"{row:03}" for row in range(90)],
            "age": 25 + 20 * group + random.integers(0, 6, 90),
            "income": [f"{pay:.2f}" for pay in 900 + 20_000 * group + random.normal(0, 300, 90)],
            "town": np.array(["Zürich", "São Paulo", "Bath, UK"])[group],
            "joined": (pd.Timestamp("2020-01-01") + days).strftime("%Y-%m-%d"),
            "plan": np.array(["basic", "plus", "=top"])[group],
        }
    ).astype(str)
    frame.loc[4, "income"], frame.loc[7, "town"] = "N/A", ""
    frame.to_csv(tmp_path / "customers.csv", index=False)
    return frame
