"""Noise that grows with the value earns no spurious term."""

import re

import numpy as np
import pandas as pd
import pytest

from polyfunc import SymbolicRegressor

SPOILERS = {
    "six digits": lambda values, rng: np.char.mod("%g", values).astype(float),
    "single precision": lambda values, rng: values.astype(np.float32),
    "two percent": lambda values, rng: (
        values * rng.normal(1, 0.02 * (values.ndim == 1), values.shape)
    ),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("spoil", SPOILERS.values(), ids=SPOILERS)
def test_the_law_comes_back_bare(spoil, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(1, 5, (1000, 3))
    y = 0.37 * X[:, 0] / (X[:, 1] * X[:, 2] ** 2)
    table = pd.DataFrame(spoil(X, rng), columns=list("abc"))
    formula = SymbolicRegressor(effort=0.15).fit(table, spoil(y, rng)).to_text()
    assert re.fullmatch(r"0\.3[67]\d*\*a/\(b\*c\*\*2\)", formula), formula


def test_the_standard_errors_allow_for_it(rng):
    X = rng.uniform(1, 5, (400, 3))
    shape = X[:, 0] * X[:, 1] / X[:, 2]
    model = SymbolicRegressor(effort=0.1).fit(X, 2.37 * shape * rng.normal(1, 0.02, 400))
    expected = 2.37 * 0.02 / np.sqrt(400)  # the error of the mean of the rows' ratios
    assert model.coefficients_.std_error.item() == pytest.approx(expected, rel=0.3)
