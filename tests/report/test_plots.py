import subprocess
import sys

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from polyfunc import SymbolicClassifier, SymbolicRegressor, fit_formula
from polyfunc.fitting.evaluation import evaluate


def test_the_fit_shows_the_rows_the_formula_and_its_bands(rng):
    X = pd.DataFrame({"x": np.linspace(1, 5, 20)})
    y = 3 * np.sqrt(X.x) + rng.normal(0, 0.2, 20)
    model, before = fit_formula("a*x**b", X, y), dict(matplotlib.rcParams)
    figure = Figure(layout="constrained")
    assert model.plot("fit", X, y, figure=figure) is figure
    (axes,) = figure.axes
    dots, *bands = axes.collections
    np.testing.assert_allclose(dots.get_offsets(), np.c_[X, y])
    grid = pd.DataFrame({"x": axes.lines[0].get_xdata()})
    np.testing.assert_allclose(axes.lines[0].get_ydata(), model.predict(grid))
    intervals = model.confidence_interval(grid), model.prediction_interval(grid)
    for band, interval in zip(bands, intervals, strict=True):
        assert band.get_paths()[0].vertices[:, 1].max() == pytest.approx(interval.high.max())
    assert dict(matplotlib.rcParams) == before


def test_the_fit_shows_the_rivals_and_their_band_beyond_the_rows(undecided):
    model, X, y = undecided
    (axes,) = model.plot("fit", X, y).axes
    grid = pd.DataFrame({"x": axes.lines[0].get_xdata()})
    assert 0 <= grid.x.min() < X.x.min() and grid.x.max() > X.x.max()
    interval, band = model.confidence_interval(grid), axes.collections[1].get_paths()[0].vertices
    assert np.isin(interval[["low", "high"]], band[:, 1]).all()
    rivals = [rival.estimate.program for rival in model.result_.rivals]
    curves = [evaluate(program, np.array([grid.x])) for program in rivals]
    assert len(axes.lines) > 2
    for line in axes.lines:
        assert any(np.array_equal(line.get_ydata(), curve) for curve in curves)


@pytest.mark.filterwarnings("ignore::polyfunc.OutlierWarning")
def test_discounted_rows_are_ringed_and_held_out_rows_are_not():
    X = pd.DataFrame({"x": np.linspace(1, 5, 30)}, index=range(100, 130))
    clean = 3 * X.x + 0.1 * np.sin(X.index.to_numpy() ** 2)
    y = clean + 20 * (X.index == 107)
    model = SymbolicRegressor(effort=0.02, loss="robust").fit(X, y)
    rings = model.plot("fit", X, y).axes[0].collections[1]
    np.testing.assert_allclose(rings.get_offsets(), [[X.x[107], y[107]]])
    (legend,) = model.plot("fit", X, clean).legends
    assert not any("outlier" in text.get_text() for text in legend.texts)


def test_residuals_of_a_series_leave_out_its_history(cases):
    model, X, y = cases["series"]
    drawn = model.plot("residuals", X, y).axes[0].collections[0].get_offsets()[:, 1]
    with pytest.warns(RuntimeWarning):
        np.testing.assert_allclose(drawn, (y - model.predict(X))[X.t >= 2])


def test_a_rule_shows_its_threshold_between_the_classes():
    X = pd.DataFrame({"x": np.r_[1:21, 31:41] * 1.0})
    y = np.where(X.x > 25, "high", "low")
    (axes,) = SymbolicClassifier(method="linear").fit(X, y).plot("fit", X, y).axes
    assert 20 < axes.lines[0].get_xdata()[0] < 31
    counts = [(bars.get_data().values - bars.get_data().baseline).sum() for bars in axes.patches]
    assert counts == [10, 20]


def test_the_derivation_ends_in_the_formula(cases):
    model = cases["searched"][0]
    figure = model.plot("derivation")
    assert figure.axes[0].texts[-1].get_text().replace(r"\$", "$") == model.to_text()
    assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("case", "kind", "message"),
    [
        ("searched", "pie", "The kinds are 'fit', 'residuals'"),
        ("searched", "fit", "keeps no rows"),
        ("rule", "residuals", "Only a regressor"),
        ("given", "front", "Only SymbolicRegressor"),
        ("given", "null", "permutation_test"),
        ("constant", "effects", "no input"),
    ],
)
def test_refusals_say_why(cases, case, kind, message):
    with pytest.raises(ValueError, match=message):
        cases[case][0].plot(kind)


def test_pyplot_is_never_imported():
    check = "import sys, polyfunc.report.page; assert 'matplotlib.pyplot' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
