import errno
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numba
import pytest

import fpig
from fpig.numerics.kernels import kernel


def _double(number):
    return 2 * number


def loads_from_the_cache():
    double = kernel(_double)
    assert double(21) == 42
    return bool(double.stats.cache_hits)


@pytest.fixture
def cached(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert not loads_from_the_cache()
    (file,) = tmp_path.rglob("*.nbc")
    return file


def refuse(*arguments, **options):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_cache_that_cannot_be_written_is_still_read(cached, monkeypatch):
    for module, name in [(os, "mkdir"), (os, "replace"), (tempfile, "TemporaryFile")]:
        monkeypatch.setattr(module, name, refuse)
    assert loads_from_the_cache()


def test_a_full_disk_does_not_stop_a_run(cached, monkeypatch):
    cached.unlink()
    monkeypatch.setattr(os, "replace", refuse)
    assert not loads_from_the_cache()
    assert not cached.exists()


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:400] + bytes(200) + b[600:]],
    ids=["emptied", "cut", "overwritten"],
)
@pytest.mark.parametrize("ending", ["nbc", "nbi"])
def test_a_damaged_file_is_compiled_again(cached, damage, ending):
    (file,) = cached.parent.glob(f"*.{ending}")
    file.write_bytes(damage(file.read_bytes()))
    assert [loads_from_the_cache(), loads_from_the_cache()] == [False, True]


def test_a_damaged_file_that_cannot_be_deleted_is_not_run(cached, monkeypatch):
    cached.write_bytes(cached.read_bytes()[:-9])
    monkeypatch.setattr(Path, "unlink", refuse)
    assert not loads_from_the_cache()


def test_other_peoples_functions_keep_numbas_own_cache():
    kernel(_double)
    assert not numba.config.CACHE_LOCATOR_CLASSES


def test_a_change_to_a_called_kernel_reaches_its_caller(tmp_path):
    package = tmp_path / "fpig"
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(fpig.__file__).parent / "numerics", package / "numerics", ignore=ignored)
    (package / "__init__.py").touch()
    start = "from fpig.numerics.kernels import kernel\n"
    (package / "caller.py").write_text(
        f"{start}from fpig.called import value\n@kernel\ndef call(): return value()"
    )
    script = "from fpig.caller import call; print(call(), len(call.stats.cache_hits))"

    def run(value):
        (package / "called.py").write_text(f"{start}@kernel\ndef value(): return {value}")
        command = [sys.executable, "-B", "-c", script]
        return subprocess.check_output(command, cwd=tmp_path, text=True).split()

    assert [run(1), run(1), run(2)] == [["1", "0"], ["1", "1"], ["2", "0"]]
    assert len(list(tmp_path.rglob("caller.call"))) == 1
