"""The surface does not take noise for a relation."""

import numpy as np
import pytest

from polyfunc import SymbolicRegressor


@pytest.mark.parametrize(("rows", "width"), [(100, 20), (1000, 5)])
def test_noise_gets_a_constant_whatever_its_level(rows, width):
    def is_constant(seed):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(rows, width)), rng.normal([0, 10, 1e6][seed % 3], 1, rows)
        return np.ptp(SymbolicRegressor(effort=0.02).fit(X, y).predict(X)) == 0

    assert sum(map(is_constant, range(40))) >= 0.95 * 40
