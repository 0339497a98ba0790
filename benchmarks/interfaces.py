"""How long does each thing that users call take, on a small and on a large input?

    python interfaces.py [small|large|scale|compilation] [--only NAME...]

Settings are the defaults, apart from 19 permutations. Each case prints its wall time and what it
found, since a quick wrong answer counts for nothing. `scale` has the largest tables and two cores,
with each case in a process of its own so that its peak memory is its own. `compilation` times the
first fit after an installation, with an empty cache.
"""

import argparse
import math
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

import polyfunc
from polyfunc import SymbolicClassifier, SymbolicRegressor

SIZES = {"small": (200, 4), "large": (20_000, 20)}
FIRST_EXAMPLE = """
import numpy as np, pandas as pd, polyfunc
X = pd.DataFrame(np.random.default_rng(0).uniform(1, 10, (200, 3)), columns=["l", "g", "m"])
print(polyfunc.SymbolicRegressor().fit(X, 2 * np.pi * np.sqrt(X.l / X.g)).to_text())
"""


def inputs(rows, columns):
    return pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (rows, columns))).add_prefix("x")


def noisy(y):
    return y + np.random.default_rng(1).normal(0, 0.01 * y.std(), len(y))


def python(*arguments, **environment):
    """The first line that a new interpreter prints."""
    command, variables = [sys.executable, *map(str, arguments)], os.environ | environment
    output = subprocess.run(command, env=variables, check=True, capture_output=True, text=True)
    return output.stdout.partition("\n")[0]


def hill(x: float, k: float) -> float:
    return math.pow(x, 3.3) / (math.pow(k, 3.3) + math.pow(x, 3.3))


def interfaces(rows, columns, folder):
    """Each case's name, and a call that does its work and gives the result."""
    X = inputs(rows, columns)
    y = noisy(2.3 * X.x0 * X.x1 / (1.7 + X.x2)).rename("y")
    labels = y > y.median()
    table, saved = folder / "table.csv", folder / "model.json"
    X.assign(y=y).to_csv(table, index=False)
    model = SymbolicRegressor().fit(X, y)
    model.save(saved)

    def fitted(estimator, X=X, y=y):
        return lambda: estimator.fit(X, y).to_text()

    def with_primitive():
        own = SymbolicRegressor(primitives=[polyfunc.primitive(hill)])
        return own.fit(X, noisy(X.x1 * X.x0.map(partial(hill, k=2.4)))).to_text()

    def command(*arguments):
        return partial(python, "-m", "polyfunc", *arguments)

    smoothed = noisy(X.x0.ewm(alpha=0.3, adjust=False).mean())
    rng, groups = np.random.default_rng(2), pd.Categorical(X.index % 10)
    by_group = noisy(rng.uniform(2, 6, 10)[groups.codes] * np.exp(-0.4 * X.x0))
    counts = rng.poisson(y.clip(0))
    tangle = np.sin(X).sum(axis=1) + rng.normal(size=rows)
    return {
        "regression": fitted(SymbolicRegressor()),
        "robust": fitted(SymbolicRegressor(loss="robust"), y=y.mask(y.index % 50 == 0, 100)),
        "given formula": lambda: polyfunc.fit_formula("a*x0*x1/(b + x2)", X, y).to_text(),
        "groups": fitted(SymbolicRegressor(), X[["x0"]].assign(g=groups), by_group),
        "template": fitted(SymbolicRegressor(template="f(x0, x1)*g(x2)")),
        "counts": fitted(SymbolicRegressor(loss="poisson"), y=counts),
        "no law": fitted(SymbolicRegressor(), y=tangle),
        "suggest": model.suggest,
        "intervals": lambda: model.prediction_interval(X).shape,
        "classification": fitted(SymbolicClassifier(), y=labels),
        "LIN": fitted(SymbolicRegressor(method="linear")),
        "CLS": fitted(polyfunc.ConstrainedLeastSquaresClassifier(), y=labels),
        "permutation test": lambda: polyfunc.permutation_test(model, X, y, 19, n_jobs=1).p_value,
        "series": fitted(SymbolicRegressor(order_by="t"), X.assign(t=X.index), smoothed),
        "primitive": with_primitive,
        "predict": lambda: model.predict(X).shape,
        "summary": model.summary,
        "words": model.to_words,
        "latex": model.to_latex,
        "sympy": model.to_sympy,
        "python": model.to_python,
        "sql": model.to_sql,
        "report": partial(model.report, folder / "report.html", X, y),
        "save": partial(model.save, saved),
        "load": lambda: polyfunc.load(saved).to_text(),
        "read table": lambda: polyfunc.read_table(table).shape,
        "polyfunc --help": command("--help"),
        "polyfunc discover": command("discover", table, "--target", "y"),
        "polyfunc predict": command("predict", saved, table),
        "import and first example": partial(python, "-c", FIRST_EXAMPLE),
    }


def narrow(rows=2_000_000):
    X = inputs(rows, 5)
    return X, noisy(2.3 * X.x0 * X.x1 / (1.7 + X.x2)), {}


def tall(rows=1_000_000):
    X = inputs(rows, 20)
    return X, noisy(2.3 * X.x0 * X.x3 / X.x7 + 1.4 * X.x11 * np.sqrt(X.x16)), {}


def wide(columns=500):
    """x9 and x31 matter only together: neither is correlated with the target."""
    X = inputs(2000, columns)
    return X, noisy(1.5 * X.x3 / X.x20 + 2 * (X.x9 - 3) * (X.x31 - 3)), {}


def deep(n_jobs):
    """A law out of reach keeps the search going until its effort is spent, on any cores."""
    X = inputs(1000, 4)
    y = np.log(X.x0 + np.exp(np.sin(X.x1 * np.tanh(X.x2 / 4)) + np.sqrt(X.x3 + X.x0 / X.x1)))
    return X, y, {"n_jobs": n_jobs, "effort": 3}


SCALE = {
    "100,000 by 20": partial(tall, 100_000),
    "1,000,000 by 20": tall,
    "2,000,000 by 5": narrow,
    "2,000 by 50": partial(wide, 50),
    "2,000 by 500": wide,
    "one core": partial(deep, 1),
    "two cores": partial(deep, 2),
}


def at_scale(name):
    X, y, options = SCALE[name]()
    SymbolicRegressor(effort=0.01).fit(X.iloc[:50, :2], y[:50])  # loads the kernels

    def fit():
        formula = SymbolicRegressor(**options).fit(X, y).to_text()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # in KiB, on Linux
        return f"peak {peak / 2**20:.2f} GiB; {formula}"

    report(name, fit)
    if "n_jobs" in options:  # the first fit has started the workers
        report(f"{name}, again", fit)


def report(name, call):
    start = time.perf_counter()
    result = call()
    seconds, shown = time.perf_counter() - start, "" if result is None else str(result)
    print(f"| {name} | {seconds:.3f} | {' '.join(shown.split())[:110]} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    groups = [*SIZES, "scale", "compilation"]
    parser.add_argument("group", nargs="?", choices=groups, default="small")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    args = parser.parse_args()

    def asked(names):
        return [name for name in names if not args.only or name in args.only]

    print("| Case | Seconds | Result |\n|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        if args.group == "compilation":
            for name in ("empty cache", "filled cache"):
                report(name, partial(python, "-c", FIRST_EXAMPLE, NUMBA_CACHE_DIR=folder))
        elif args.group == "scale":
            with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
                list(fresh.map(at_scale, asked(SCALE)))
        else:
            cases = interfaces(*SIZES[args.group], Path(folder))
            for name in asked(cases):
                report(name, cases[name])


if __name__ == "__main__":
    main()
