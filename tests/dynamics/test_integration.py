"""The compiled integrator and its slopes, against SciPy."""

import numpy as np
import pytest

from polyfunc.dynamics.simulation import simulated
from polyfunc.language.parser import parse
from polyfunc.language.program import Column, Sum, tied_by_name
from tests.trajectories import lorenz, predation, solved

TIME, DRIVE = Column(0, "t"), Column(1, "u")
STATES = [Column(2 + place, name) for place, name in enumerate("xyz")]


def integrated(sides, start, times, drive=0.0, **constants):
    def parsed(text):
        own = {name: value for name, value in constants.items() if name in text}
        return parse(text, [TIME, DRIVE, *STATES], own)

    table = np.zeros((5, len(times)))
    table[0], table[1] = times, drive
    system, start = tied_by_name(Sum(tuple(map(parsed, sides)))), np.array(start, float)
    return simulated(system, STATES[: len(sides)], TIME, table, start, np.abs(start) + 1e-3)


def test_a_chaotic_path():
    times = np.linspace(0, 4, 30)
    path, _ = integrated(["10*(y - x)", "x*(28 - z) - y", "x*y - 8/3*z"], [2, 8, 12], times)
    np.testing.assert_allclose(path.T, solved(lorenz, [2, 8, 12], times), atol=1e-4)


def test_slopes_on_the_start_and_on_a_shared_constant():
    times, point = np.linspace(0, 8, 9), np.array([8, 2, 1.2, 0.4, 0.7])
    _, slopes = integrated(["a*x - b*x*y", "b*x*y - m*y"], point[:2], times, a=1.2, b=0.4, m=0.7)

    def path(x, y, a, b, m):
        return solved(predation, [x, y], times, args=(a, b, b, m)).T

    differences = [(path(*point + h) - path(*point - h)) / 2e-5 for h in 1e-5 * np.eye(5)]
    np.testing.assert_allclose(slopes, np.stack(differences, axis=2), rtol=1e-4, atol=1e-4)


def test_a_stiff_system_over_seven_decades():
    def robertson(_, s):
        fast, slow = 3e7 * s[1] ** 2, 0.04 * s[0] - 1e4 * s[1] * s[2]
        return -slow, slow - fast, fast

    times = np.r_[0, np.geomspace(1e-3, 1e4, 8)]
    sides = ["1e4*y*z - 0.04*x", "0.04*x - 1e4*y*z - 3e7*y**2", "3e7*y**2"]
    path, _ = integrated(sides, [1, 0, 0], times)
    np.testing.assert_allclose(path.T, solved(robertson, [1, 0, 0], times, "Radau"), rtol=1e-4)


def test_inputs_run_straight_between_rows_and_time_may_fall():
    times, drive = np.array([3.0, 2.5, 1.0, 0.0]), np.array([0.0, 2, -1, 1])
    path, _ = integrated(["u + sin(t) - x"], [1], times, drive)

    def rates(t, x):
        return np.interp(t, times[::-1], drive[::-1]) + np.sin(t) - x

    np.testing.assert_allclose(path.T, solved(rates, [1], times), rtol=1e-6)


@pytest.mark.parametrize(
    ("side", "at_one_half"), [("x**2", 2.0), ("-1/(2*x)", 0.5**0.5), ("0*log(1 - t) - 1", 0.5)]
)
def test_a_path_that_ends_is_nan_from_there(side, at_one_half):
    path, slopes = integrated([side], [1], np.array([0, 0.5, 1.5, 2]))
    assert path[1, 0] == pytest.approx(at_one_half)
    assert np.isnan(path[2:]).all() and np.isnan(slopes[2:]).all()


def test_the_work_is_bounded():
    path, _ = integrated(["y", "-1e12*x"], [1, 0], np.array([0, 1e-6, 1e3]))
    assert path[1, 0] == pytest.approx(np.cos(1)) and np.isnan(path[2]).all()
