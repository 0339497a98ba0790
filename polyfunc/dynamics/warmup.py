"""Load the kernels of paths, or compile them and say so."""

from functools import cache

import numpy as np

from polyfunc.dynamics.fit import PathFitter
from polyfunc.dynamics.noise import Noise
from polyfunc.dynamics.runs import Runs
from polyfunc.fitting.warmup import compiling, warm_up
from polyfunc.kernels.paths import weak_form
from polyfunc.language.program import Column


def warm_up_paths() -> bool:
    """Return whether that took compiling."""
    if warm_up():  # which has said so
        _call_each_kernel()
        return True
    with compiling() as notice:
        _call_each_kernel()
    return notice.shown


@cache
def _call_each_kernel() -> None:
    times, flags = np.arange(4.0), np.arange(4) == 0
    table, weights = np.array([times, times**2]), np.ones((1, 4))
    runs = Runs(table, Column(0, "t"), (Column(1, "x"),), weights, flags, np.zeros(2, bool))
    with np.errstate(all="ignore"):
        PathFitter().smoothed(runs, Noise.guessed(runs, (np.inf,)))
    weak_form(np.ones((1, 1, 1)), np.ones(1), np.ones((1, 2)), 0, np.ones((3, 1)))
