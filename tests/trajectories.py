"""Runs of known systems, solved by SciPy."""

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp

LOTKA_VOLTERRA = "d(prey)/dt = a*prey - b*prey*fox; d(fox)/dt = c*prey*fox - m*fox"
TRUTH = {"a": 1.2, "b": 0.4, "c": 0.15, "m": 0.7}


def predation(_, state, a=1.2, b=0.4, c=0.15, m=0.7):
    prey, fox = state
    return a * prey - b * prey * fox, c * prey * fox - m * fox


def lorenz(_, state):
    x, y, z = state
    return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z


def solved(rates, start, times, method="DOP853", **options):
    span = times[0], times[-1]
    return solve_ivp(rates, span, start, method, times, rtol=1e-11, atol=1e-13, **options).y


def run_of(rates, start, times, noise=0.0, seed=0, **options):
    """A table of `t` and the states in `start`, whose errors are this share of their spreads."""
    states = solved(rates, list(start.values()), times, **options)
    errors = np.random.default_rng(seed).normal(size=states.shape) * states.std(axis=1)[:, None]
    return pd.DataFrame(dict(zip(start, states + noise * errors, strict=True))).assign(t=times)


def foxes(rows=60, noise=0.05, seed=0):
    return run_of(predation, {"prey": 8.0, "fox": 2.0}, np.linspace(0, 15, rows), noise, seed)
