"""An editable install sees every file, so only these tests notice one that a wheel would lack."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
FILES = [
    path
    for folder in SETUP["package-dir"].values()
    for path in (ROOT / folder).rglob("*")
    if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".")
]


def test_every_package_installs_inside_fpig():
    assert {name.split(".")[0] for name in SETUP["package-dir"]} == {"fpig"}


def test_every_file_that_is_not_code_is_package_data():
    data = [path for path in FILES if path.suffix != ".py"]
    assert data
    assert [path for path in data if not any(map(path.match, SETUP["package-data"]["*"]))] == []
