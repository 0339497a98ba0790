import os
import platform
import re
import subprocess
import sys

import numpy as np
import pytest

from polyfunc.fitting.evaluation import evaluate
from polyfunc.kernels import blocks, jit
from polyfunc.language import standard
from polyfunc.language.program import Call
from tests.programs import NUMPY, X

MOST_ULPS = 6
SPECIALS = [0.0, 5e-324, 1e-310, 2.3e-308, 1.0, 709.7, 709.9, 710.4, 745.0, 750.0, 1e14]
HUGE = [1e300, 1.7e308, np.inf, np.nan]
WAVES = (standard.sin, standard.cos, standard.tan)

each_function = pytest.mark.parametrize("function", standard.FUNCTIONS, ids=lambda f: f.name)


def assert_matches_numpy(function, magnitudes):
    points = np.r_[magnitudes, np.negative(magnitudes)]
    found = evaluate(Call(function, (X,)), points[None])
    with np.errstate(all="ignore"):
        expected = NUMPY[function.name](points)
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(found[~finite], expected[~finite])
    ulps = np.abs(found[finite] - expected[finite]) / np.spacing(np.abs(expected[finite]))
    assert ulps.max() <= MOST_ULPS, f"at {points[finite][ulps.argmax()]!r}"


@each_function
def test_ordinary_values(function, rng):
    near_one = 1 + np.geomspace(1e-16, 0.1, 200) * [[1], [-1]]
    quarter_turns = np.arange(400) * np.pi / 2
    wide = 10 ** rng.uniform(-300, 12, 3000)
    assert_matches_numpy(function, np.r_[rng.uniform(0, 4, 3000), wide, *near_one, quarter_turns])


@each_function
def test_special_values(function):
    assert_matches_numpy(function, SPECIALS + (HUGE[2:] if function in WAVES else HUGE))


@pytest.mark.parametrize("function", WAVES, ids=lambda f: f.name)
def test_an_angle_too_large_to_have_a_phase_is_undefined(function):
    assert np.isnan(evaluate(Call(function, (X,)), np.array([[1e16, -1e300]]))).all()


@pytest.mark.parametrize(
    "function", [standard.exp, standard.log, standard.sin, standard.tanh], ids=lambda f: f.name
)
def test_blocks_run_in_vector_lanes(function, monkeypatch):
    # Code loaded from the disk cache cannot be inspected, so compile it afresh.
    compiled = []

    def afresh(compiler, source):
        compiled.append(compiler(**jit.OPTIONS)(source))
        return compiled[-1]

    monkeypatch.setattr(blocks, "cached", afresh)
    blocks.compile_block.__wrapped__(function)
    code = compiled[0].inspect_llvm()
    assert re.search(r"fmul <\d+ x double>", code)
    assert ("@llvm.fma." in code) == jit.HAS_FMA
    assert not re.search(r"@(llvm\.)?(exp|log|sin|cos|tanh)[.(]", code)


@pytest.mark.skipif(platform.machine() != "x86_64" or not jit.HAS_FMA, reason="nothing to turn off")
def test_all_of_this_holds_on_a_processor_without_fma(tmp_path):
    plain = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-n0", "-q", __file__]
    run = subprocess.run(command, env=plain, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
