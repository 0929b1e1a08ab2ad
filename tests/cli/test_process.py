"""The command as a process: its signals and its standard streams."""

import os
import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals and a shell")
MAIN = "from fpig.cli.main import main; main()"
# The signal arrives while the output is half written.
SIGNALLED = """
import signal, sys
from fpig.table import writing
def write(tables, write, *options):
    write(b"half")
    signal.raise_signal({number})
writing.write_delimited = write
"""


def run(script, arguments, redirection=""):
    shell = ["sh", "-c", f'exec "$@" {redirection}', "sh"]
    command = [*shell, sys.executable, "-c", script, *arguments.split()]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture(autouse=True)
def in_the_folder(customers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", ["SIGHUP", "SIGTERM"])
def test_a_signal_leaves_no_partial_file(name, tmp_path):
    number = int(getattr(signal, name))
    start = f"import signal; signal.signal({number}, signal.SIG_DFL)"
    done = run(start + SIGNALLED.format(number=number) + MAIN, "cluster customers.csv -o out.csv")
    assert done.returncode == 128 + number and "Traceback" not in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["customers.csv"]


def test_nohup_is_respected():
    start = "import signal; signal.signal(signal.SIGHUP, signal.SIG_IGN)"
    script = start + SIGNALLED.format(number=int(signal.SIGHUP)) + MAIN
    assert run(script, "cluster customers.csv -o out.csv").returncode == 0


@pytest.mark.parametrize(("arguments", "redirection"), [("--version", ">&-"), ("cluster -", "<&-")])
def test_a_closed_stream_is_one_line(arguments, redirection):
    done = run(MAIN, arguments, redirection)
    assert (done.returncode, done.stderr) == (1, "Error: Standard input or output is closed.\n")


def test_the_output_file_is_whole_when_no_stream_is_open(tmp_path):
    run(MAIN, "cluster customers.csv -o out.csv", "<&- >&- 2>&-")
    assert len((tmp_path / "out.csv").read_text("utf-8").splitlines()) == 91
