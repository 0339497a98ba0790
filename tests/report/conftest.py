import numpy as np
import pandas as pd
import pytest

from polyfunc import SymbolicClassifier, SymbolicRegressor, fit_formula, permutation_test
from tests.export.exported import AWKWARD, quoted


@pytest.fixture(scope="package")
def cases():
    """Models of each kind with their rows, by name."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 3, (120, len(AWKWARD))), columns=AWKWARD)
    X["kind"] = rng.choice(["$\\bad{$", "<b>", "a_b&c"], 120)
    noise = rng.normal(0, 0.05, 120)
    total = pd.Series(X[AWKWARD].sum(axis=1) + noise, name="</title><b>$y$")
    terms = " + ".join(f"b{k}*{quoted(name)}" for k, name in enumerate(AWKWARD))
    few = X[["$x$", "<b>", "kind"]]
    law = pd.Series(X["$x$"] ** 2 / X["<b>"] + (X.kind == "<b>") + noise, name="growth %")
    labels = pd.Series(np.array(["$\\bad{$", "<b>", "_[x]&"])[(X["<b>"] * 1.5 - 1.5).astype(int)])
    panel = X[["$x$"]].assign(t=np.tile(np.arange(60.0), 2), g=np.repeat(["a", "b"], 60))
    lagged = X["$x$"].shift(1, fill_value=0) + noise
    series = SymbolicRegressor(method="linear", order_by="t", group_by="g")
    searched = SymbolicRegressor(effort=0.1).fit(few, law)
    permutation_test(searched, few, law, 4, effort=0.005, n_jobs=1)
    return {
        "given": (fit_formula(terms, X, total), X, total),
        "searched": (searched, few, law),
        "constant": (SymbolicRegressor(method="linear").fit(few, noise * 0), few, noise * 0),
        "rule": (SymbolicClassifier(method="linear").fit(few, labels), few, labels),
        "series": (series.fit(panel, lagged), panel, lagged),
    }


@pytest.fixture(scope="package")
def undecided():
    """A gentle bend, which many forms fit."""
    X = pd.DataFrame({"x": np.linspace(2, 6, 9)})
    y = 1.3 * X.x**0.65 + 0.05 * np.sin(np.arange(9) ** 2)
    return SymbolicRegressor(effort=0.05, guesses="a*x/(K + x)").fit(X, y), X, y
