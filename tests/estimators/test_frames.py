import numpy as np
import pandas as pd
import polars as pl
import pytest

from polyfunc import SymbolicRegressor


@pytest.mark.filterwarnings("error")
def test_integer_labels_are_names_even_when_they_come_in_order(rng):
    X = pd.DataFrame(rng.uniform(1, 2, (20, 2)))
    model = SymbolicRegressor(method="linear").fit(X[[1, 0]], 3 * X[0])
    np.testing.assert_allclose(model.predict(X), 3 * X[0])
    np.testing.assert_allclose(model.confidence_interval(X)["value"], 3 * X[0])


def test_lazy_frames_serve_as_targets(rng):
    X = pd.DataFrame({"t": np.arange(30.0), "a": rng.uniform(1, 2, 30)})
    targets = pl.LazyFrame({"up": 2 * X.a.to_numpy(), "down": -X.a.to_numpy()})
    both = SymbolicRegressor(method="linear").fit(X, targets)
    assert list(both.models_) == ["up", "down"]
    assert both.score(X, targets) == pytest.approx(1)
    series = SymbolicRegressor(method="linear", order_by="t", target_lags=1)
    with pytest.warns(Warning, match="column-vector"):
        assert series.fit(X, targets.select("up")).score(X, targets.select("up")) > 0.999
    np.testing.assert_allclose(series.predict(X, targets.select("up")), 2 * X.a)
