"""Short tables: the standard shapes, their rivals, and intervals that allow for those."""

import numpy as np
import pytest
from scipy import optimize, stats

from polyfunc import SymbolicRegressor
from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.inference.rivals import mixing_weights
from polyfunc.language.parser import parse
from polyfunc.language.program import Column
from polyfunc.language.rules import Rules
from polyfunc.schemes.shape_fits import fit_shapes
from polyfunc.schemes.shapes import SHAPES
from polyfunc.stats.constants import Constants

X = Column(0, "x", positive=True)
TYPICAL = {"a": 7, "b": 3, "c": 2, "k": 0.6, "k1": 0.2, "k2": 1.9, "K": 3, "h": 2.2, "p": 0.7}
TYPICAL |= {"m": 4, "z": 5, "s": 1.1, "w": 2.3, "f": 0.8}


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: shape.name)
def test_each_shape_is_found_from_the_scales_of_its_rows(shape):
    x, constants = np.linspace(0.2, 10, 20), Constants(parse(shape.formula, [X]))
    y = evaluate(constants.at(np.array([TYPICAL[n.name] for n in constants.nodes])), x[None])
    with np.errstate(all="ignore"):
        found = fit_shapes(X, Sample(300 * x[None], y, np.ones(20)), Rules(80), Fitter())
    assert min(c.loss for c in found if c.form.name == shape.name) < 1e-15


@pytest.mark.parametrize(
    ("x", "y"),
    [([1990, 1995, 2000, 2005], [12.1, 15.0, 18.2, 21.1]), ([0, 1, 2, 3, 4], [80, 41, 19, 10, 5])],
)
def test_four_or_five_rows_show_a_clear_trend(x, y):
    assert SymbolicRegressor(effort=0.1).fit(np.c_[x], y).score(np.c_[x], y) > 0.99


def test_a_shape_is_written_and_named_as_its_field_does(rng):
    x = np.geomspace(0.05, 20, 14)
    model = SymbolicRegressor(effort=0.2).fit(x[:, None], rng.normal(9 * x / (1.3 + x), 0.1))
    assert "y = c1*x0/(c2 + x0)" in model.summary()
    assert "Michaelis-Menten" in model.summary()


def test_an_exact_special_case_keeps_no_idle_constant():
    x = np.linspace(-2, 3, 40)
    assert SymbolicRegressor().fit(x[:, None], np.exp(-(x**2))).to_text() == "exp(-x0**2)"


def test_the_band_is_the_central_interval_of_the_rivals_mixture(rng):
    x, new = np.linspace(1, 4, 8), np.array([[7.0]])
    model = SymbolicRegressor(effort=0.1).fit(x[:, None], rng.normal(5 * x / (4 + x), 0.08))
    rivals = model.result_.rivals
    bands = [rival.estimate.confidence_band(new, 0.95) for rival in rivals]
    centers, spreads = np.array([(b.value[0], (b.high - b.low)[0] / 3.92) for b in bands]).T
    weights = mixing_weights(rivals) * np.isfinite(spreads)

    def excess(value, share):
        return np.nansum(weights * stats.norm.cdf(value, centers, spreads)) / weights.sum() - share

    expected = [optimize.brentq(excess, -99, 99, (share,)) for share in (0.025, 0.975)]
    band = model.confidence_interval(new)
    np.testing.assert_allclose([band.low[0], band.high[0]], expected, rtol=0.02)
    assert band.high[0] - band.low[0] > np.ptp(model.estimate_.confidence_band(new, 0.95)[2:])
