import re
import runpy
import subprocess
import sys
from pathlib import Path

import pandas as pd

from fpig.cli.console import print_frame

DOCS = Path(__file__).parents[2] / "docs"


def test_the_reference_is_current():
    rendered = runpy.run_path(str(DOCS / "make_cli.py"))["render"]()
    assert (DOCS / "cli.md").read_text("utf-8") == rendered, "Run: python docs/make_cli.py"


def test_every_command_shows_an_example(fpig):
    commands = re.findall(r"^## fpig (.+)", (DOCS / "cli.md").read_text("utf-8"), re.MULTILINE)
    assert "cluster" in commands
    for command in commands:
        assert re.search(rf"Examples?:\n +fpig {command} ", fpig(*command.split(), "--help").out)


def test_help_loads_no_numerical_library():
    code = "import sys, fpig.cli.main; print({'numpy', 'pyarrow', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"set()"


def test_text_reaches_the_terminal_as_text(capsys):
    print_frame(pd.DataFrame({"[red]a": ["[/b]:smile:\x1b[2J\n" + "x" * 300]}))
    lines = capsys.readouterr().out.splitlines()
    assert (lines[0], lines[2]) == ("[red]a", "[/b]:smile:\\x1b[2J\\n" + "x" * 300)
