"""Do a given system's intervals cover, are classic systems found, and how long does it all take?

    python trajectories.py [--tables 200] [--searches 20]

Each table is a fresh noisy copy of one run. An interval covers if it holds the true constant, and a
band if it holds the true path from a new start, at its last time. A system is found if it has just
the true terms.
"""

import argparse
import time

import numpy as np
import pandas as pd
import sympy
from scipy.integrate import solve_ivp

from polyfunc import SymbolicRegressor, fit_formula

PREDATION = "d(x)/dt = a*x - b*x*y; d(y)/dt = c*x*y - m*y"
CONSTANTS = {"a": 1.2, "b": 0.4, "c": 0.15, "m": 0.7}


def predation(_, state):
    (a, b, c, m), (x, y) = CONSTANTS.values(), state
    return a * x - b * x * y, c * x * y - m * y


def lorenz(_, state):
    x, y, z = state
    return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z


def pendulum(_, state):
    return state[1], -4.9 * np.sin(state[0]) - 0.2 * state[1]


def solved(rates, start, times):
    return solve_ivp(rates, times[[0, -1]], start, "DOP853", times, rtol=1e-10, atol=1e-12).y


def copies(rates, start, rows, noise, count, is_relative=False):
    """Tables over times 0 to 10. The noise is a share of each value, or of its state's spread."""
    times = np.linspace(0, 10, rows)
    path = solved(rates, start, times)
    for seed in range(count):
        errors = noise * np.random.default_rng([15, seed]).normal(size=path.shape)
        noisy = path + errors * (path if is_relative else path.std(axis=1, keepdims=True))
        yield pd.DataFrame(dict(zip("xyz", noisy, strict=False))).assign(t=times)


def coverage(rows, noise, is_relative, count):
    times, constants, bands = np.array([0.0, 5]), [], []
    end = solved(predation, [3, 6], times)[0, -1]
    for table in copies(predation, [8, 2], rows, noise, count, is_relative):
        model = fit_formula(PREDATION, table, order_by="t")
        found, path = model.coefficients_, model.simulate([3, 6], times).iloc[-1]
        constants += [found.ci_low[k] < value < found.ci_high[k] for k, value in CONSTANTS.items()]
        bands.append(path["x_low"] < end < path["x_high"])
    kind = "relative" if is_relative else "even"
    print(
        f"{rows} rows, {noise:.0%} {kind} noise:"
        f" intervals cover {np.mean(constants):.1%}, bands {np.mean(bands):.1%}"
    )


def recovery(name, tables, order, truth):
    found = []
    for table in tables:
        table = table[[*truth, "t"]]
        states = table[list(truth)].squeeze(axis=1)
        sides = SymbolicRegressor(order_by="t", derivative=order).fit(table, states).to_sympy()
        terms = [
            {str(term.as_coeff_Mul()[1]) for term in sympy.Add.make_args(side)}
            for side in (sides.values() if isinstance(sides, dict) else [sides])
        ]
        found.append(terms == list(truth.values()))
    print(f"{name}: found in {sum(found)} of {len(found)}")


def timing(rows):
    (table,) = copies(predation, [8, 2], rows, 0.05, 1)
    marks = [time.perf_counter()]
    model = SymbolicRegressor(order_by="t", derivative=True).fit(table, table[["x", "y"]])
    marks.append(time.perf_counter())
    fit_formula(PREDATION, table, order_by="t")
    marks.append(time.perf_counter())
    model.simulate([3, 6], table["t"])
    seconds = np.diff([*marks, time.perf_counter()])
    print("{:,} rows: search {:.2f} s, given {:.2f} s, simulate {:.2f} s".format(rows, *seconds))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=200)
    parser.add_argument("--searches", type=int, default=20)
    args = parser.parse_args()
    coverage(20, 0.1, False, args.tables)
    coverage(100, 0.05, True, args.tables)
    chaotic = copies(lorenz, [2.3, 8.1, 12.4], 150, 0.02, args.searches)
    recovery("Lorenz, 2%", chaotic, 1, {"x": {"x", "y"}, "y": {"x", "y", "x*z"}, "z": {"x*y", "z"}})
    swings = copies(pendulum, [2.5, 0], 150, 0.05, args.searches)
    recovery("pendulum, 5%", swings, 2, {"x": {"sin(x)", "x_dot"}})
    for rows in (100, 100_000):
        timing(rows)


if __name__ == "__main__":
    main()
