"""Files that the release wrote give the intervals that they gave, and their searches resume."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import polyfunc

KEPT = Path(__file__).with_name("version_1")
pytestmark = pytest.mark.filterwarnings("ignore::polyfunc.OutlierWarning")


def cases():
    """The options, table, target and noise of each file. None may ever change."""
    k = np.arange(24.0)
    X = pd.DataFrame({"a": 1 + (k * 0.618) % 4})
    noise, twice = np.sin(k * k) / 20, np.r_[0:24, 0:9]
    y = 2.3 * X.a + noise
    return {
        "relative": ({"loss": "relative"}, X, 2.3 * X.a * (1 + noise), {}),
        "sigma": ({}, X, y, {"sigma": 0.03 + k / 400}),
        "outliers": ({"loss": "robust"}, X, y + 30 * (k == 7), {}),
        "selected": ({}, X, y, {}),
        "gaps": ({}, X.assign(a=X.a.mask(k % 12 == 3)), y, {}),
        "copies": ({}, X.iloc[twice], y.iloc[twice], {"sample_weight": 1 + np.arange(33) % 7}),
    }


@pytest.mark.parametrize("name", cases())
def test_intervals_are_as_they_were(name):
    model, X = polyfunc.load(KEPT / f"{name}.json"), cases()[name][1][:4]
    expected = json.loads((KEPT / "intervals.json").read_text())[name]
    np.testing.assert_allclose(model.confidence_interval(X), expected["confidence"])
    np.testing.assert_allclose(model.prediction_interval(X), expected["prediction"])
    assert [list(model.outliers_), model.outliers_left_out_] == expected["outliers"]
    assert model.rivals_.probability.tolist() == [1]


@pytest.mark.parametrize("name", ["gaps", "copies"])
def test_a_warm_start_knows_its_table(name):
    _, X, y, noise = cases()[name]
    model = polyfunc.load(KEPT / f"{name}.json").set_params(warm_start=True, effort=1e-6)
    with pytest.raises(ValueError, match="other data"):
        model.fit(X, y + 1, **noise)
    assert model.fit(X, y, **noise).runs_ == 2


def test_a_checkpoint_resumes_on_a_table_with_gaps(tmp_path):
    _, X, y, _ = cases()["gaps"]
    path = shutil.copy(KEPT / "gaps_checkpoint.json", tmp_path)
    model = polyfunc.SymbolicRegressor(effort=1e-6, checkpoint=path)
    assert [model.fit(X, y).runs_ for _ in range(2)] == [2, 3]
    assert model.schema_.columns[0].fill == X.a.median()
