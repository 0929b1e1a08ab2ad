import os
import platform
import subprocess
import sys

import numpy as np
import pytest

from fpig import VectorIndex

PRODUCT = """
import numba, numpy as np
from fpig.numerics.simd import store
from fpig.vectors.packing import block_product, pack

@numba.njit("void(uint8[::1], int8[::1], int32, float32[::1])")
def product(packed, vector, total, out):
    store(out, 0, block_product(packed, 0, vector, len(vector), total))
"""

EXTREMES = """
rng = np.random.default_rng(0)
for codes, vector in [
    (rng.integers(-127, 128, (16, 48)), rng.integers(-63, 64, 48)),
    (np.full((16, 784), 127), np.full(784, 63)),
    (np.full((16, 784), 127), np.full(784, -63)),
]:
    out = np.empty(16, np.float32)
    product(pack(codes, np.ones(16)), vector.astype(np.int8), vector.sum(), out)
    assert np.array_equal(out, codes @ vector)
print("exact")
"""


def run(script, *arguments, **environment):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("environment", [{}, {"NUMBA_CPU_NAME": "generic"}], ids=str)
def test_byte_products_are_exact_even_at_the_extremes(environment):
    assert run(PRODUCT + EXTREMES, **environment).strip() == "exact"


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="compiles for x86")
@pytest.mark.parametrize(
    ("cpu", "features", "expected"),
    [
        ("cascadelake", "+avx2,+avx512f,+avx512bw,+avx512vl,+avx512vnni", ["vpdpbusd"]),
        ("haswell", "+avx2,-avx512vnni", ["vpmaddubsw"]),
        ("generic", "", []),
    ],
)
def test_each_target_gets_its_own_instruction(cpu, features, expected):
    # Only compiled, and with `os._exit`, so that the host need not have the instructions.
    script = PRODUCT + "import os; print(*product.inspect_asm().values(), flush=True); os._exit(0)"
    assembly = run(script, NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES=features)
    assert [name for name in ("vpdpbusd", "vpmaddubsw") if name in assembly] == expected


def test_a_generic_cpu_builds_and_searches_as_this_one_does(tmp_path, clustered):
    X = clustered(3_000, 200)
    np.save(tmp_path / "X.npy", X)
    script = """
import sys, numpy as np, fpig
X = np.load(sys.argv[1] + "/X.npy")
np.save(sys.argv[1] + "/ids.npy", fpig.VectorIndex().fit(X[200:]).search(X[:200])[1])
"""
    run(script, tmp_path, NUMBA_CPU_NAME="generic")
    expected = VectorIndex().fit(X[200:]).search(X[:200])[1]
    assert np.mean(np.load(tmp_path / "ids.npy") == expected) > 0.98
