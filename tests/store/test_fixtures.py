import json
import runpy
from pathlib import Path

import pytest

MAKER = runpy.run_path(str(Path(__file__).with_name("make_fixtures.py")))


@pytest.mark.parametrize("name", MAKER["KINDS"])
@pytest.mark.parametrize("version", [1])
def test_a_file_of_every_version_gives_its_recorded_answers(version, name):
    path = MAKER["FIXTURES"] / f"version-{version}" / f"{name}.fpig"
    assert MAKER["answers"](path) == json.loads(path.with_suffix(".json").read_text())
