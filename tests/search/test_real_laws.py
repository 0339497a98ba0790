"""Laws that were first found in these very measurements come back with default settings."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from polyfunc import SymbolicRegressor


def discover(path, target="target"):
    table = pd.read_csv(path)
    X = table.drop(columns=target)
    return SymbolicRegressor().fit(X, table[target]), X


def test_the_planets_that_ship_with_the_project():
    model, _ = discover(Path(__file__).parents[2] / "examples" / "planets.csv", "period")
    assert re.fullmatch(r"365\.\d+\*distance\*\*\(3/2\)", model.to_text())


@pytest.mark.parametrize(
    ("name", "formula"), [("kepler", r"[\d.]+\*a\*\*\(3/2\)"), ("hubble", r"[\d.]+\*D")]
)
def test_the_chosen_formula_is_the_law(name, formula, shared_data):
    model, _ = discover(shared_data / "empirical" / f"{name}.csv")
    assert re.fullmatch(formula, model.to_text())


@pytest.mark.parametrize("name", ["langmuir_1918", "langmuir_sun", "puromycin"])
def test_the_curve_saturates(name, shared_data):
    model, X = discover(shared_data / "empirical" / f"{name}.csv")
    dose = X.columns[0]
    edge, far, farther = (
        model.predict(X.assign(**{dose: X[dose].max() * times})) for times in (1, 1e3, 1e6)
    )
    assert ((edge < far) & (far < 1.5 * edge)).all(), model.to_text()
    np.testing.assert_allclose(farther, far, 0.02, err_msg=model.to_text())


def test_leavitts_logarithm_is_on_the_front(shared_data):
    model, _ = discover(shared_data / "empirical" / "leavitt.csv")
    assert model.front_.formula.str.fullmatch(r"[\d.]+ - [\d.]+\*log\(P\)").any(), model.front_


def test_brain_weight_is_a_power_of_body_weight(shared_data):
    model, _ = discover(shared_data / "empirical" / "brain_body.csv")
    small, large = model.predict(pd.DataFrame({"body": [0.01, 1000.0]}))
    assert model.program_.size == 5
    assert np.log10(large / small) / 5 == pytest.approx(0.75, abs=0.02)
