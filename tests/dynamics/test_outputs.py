"""Systems as text, code, files and plots, and on the command line."""

import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import polyfunc
from polyfunc import SymbolicRegressor, fit_formula
from polyfunc.cli import main
from polyfunc.storage import document
from tests.trajectories import LOTKA_VOLTERRA, foxes, run_of, solved

TABLE, TIMES = foxes(), np.linspace(0, 10, 21)
ODD = "<b>$x_1\\ `&"


@pytest.fixture(scope="module")
def model():
    return SymbolicRegressor(order_by="t", derivative=True).fit(TABLE, TABLE[["prey", "fox"]])


@pytest.fixture(scope="module")
def driven():
    """Of second order, with an awkward name, an input, and a constant for each run."""
    runs = [
        run_of(lambda t, s, k=k: (s[1], t / 10 - k * s[0]), {ODD: 1, "v": 0}, TIMES, 0.02).assign(
            run=name, state=TIMES / 10
        )
        for name, k in {"a": 0.8, "b's": 1.0, "c": 1.3}.items()
    ]
    table, name = pd.concat(runs).drop(columns="v"), "`" + ODD.replace("`", "``") + "`"
    text = f"d2({name})/dt2 = g*state - k[run]*{name}"
    return fit_formula(text, table, order_by="t", group_by="run"), table


def rates_in(source):
    exec(source, names := {})
    return names["rates"]


def test_printed_equations_read_back(model):
    assert model.to_text().startswith("d(prey)/dt = ")
    again = fit_formula(model.to_text(), TABLE, order_by="t")
    pd.testing.assert_frame_equal(
        again.simulate([5, 5], TIMES)[["prey", "fox"]],
        model.simulate([5, 5], TIMES)[["prey", "fox"]],
    )
    assert r"\frac{d\,\text{fox}}{dt} &= " in model.to_latex()


def test_exported_rates_give_the_simulated_path(model, driven):
    path = solved(rates_in(model.to_ode()), [5, 5], TIMES)
    np.testing.assert_allclose(path.T, model.simulate([5, 5], TIMES)[["prey", "fox"]], rtol=1e-6)
    np.testing.assert_allclose(
        model.predict(TABLE[["t"]], TABLE[["prey", "fox"]]).T,
        rates_in(model.to_python())(0, TABLE[["prey", "fox"]].T),
    )
    system, _ = driven
    path = solved(rates_in(system.to_ode()), [2, 0], TIMES, args=("b's", lambda t: t / 5))
    simulated = system.simulate([2, 0], TIMES, {"run": "b's", "state": TIMES / 5})
    np.testing.assert_allclose(path[0], simulated[ODD], atol=1e-6)


def test_a_saved_or_pickled_system_is_the_same(model, driven, tmp_path):
    for own, inputs in ((model, None), (driven[0], {"run": "c", "state": 1})):
        own.save(tmp_path / "system.json")
        for twin in (polyfunc.load(tmp_path / "system.json"), pickle.loads(pickle.dumps(own))):
            assert (twin.summary(), twin.to_ode()) == (own.summary(), own.to_ode())
            pd.testing.assert_frame_equal(
                twin.simulate(None, TIMES, inputs), own.simulate(None, TIMES, inputs)
            )


def test_a_file_that_lacks_an_equation_is_refused(model, tmp_path):
    model.save(path := tmp_path / "system.json")
    content = document.read(path)
    content["structure"]["states"].append("t")
    document.write(path, content)
    with pytest.raises(ValueError, match="does not fit its states"):
        polyfunc.load(path)


def test_plots_show_the_path_over_the_rows(model):
    first = model.plot("paths", TABLE).axes[0]
    times, prey = first.lines[0].get_data()
    np.testing.assert_allclose(prey, model.simulate(None, times)["prey"], rtol=5e-3)
    np.testing.assert_array_equal(first.collections[0].get_offsets(), TABLE[["t", "prey"]])
    plane = model.plot("phase", TABLE).axes[0]
    np.testing.assert_array_equal(plane.collections[0].get_offsets(), TABLE[["prey", "fox"]])
    with pytest.raises(ValueError, match="keeps no rows"):
        model.plot("phase")


def test_names_stay_text_in_the_report(driven, tmp_path):
    system, table = driven
    system.report(tmp_path / "page.html", table)
    page = (tmp_path / "page.html").read_text("utf-8")
    assert page.count("<img") == 3 and "<b>" not in page and "&lt;b&gt;" in page


def test_the_command_line(tmp_path, monkeypatch):
    def run(*arguments, exit_code=0):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result.stdout if not exit_code else result.stderr

    monkeypatch.chdir(tmp_path)
    TABLE.assign(fox=TABLE.fox.mask(TABLE.index % 5 == 2)).to_csv("foxes.csv", index=False)
    states = "-t", "prey", "-t", "fox"
    printed = run(
        "discover", "foxes.csv", *states, "--order-by", "t", "--derivative", "--save", "m.json"
    )
    saved = polyfunc.load("m.json")
    assert printed.startswith(saved.summary()) and "fox: 48 values" in printed
    assert run("explain", "m.json", "--ode") == saved.to_ode()
    assert run("explain", "m.json", "--latex").strip() == saved.to_latex()

    start = "--start", "prey=5", "--start", "fox=1"
    path = run("simulate", "m.json", *start, "--times", "0..10", "--points", "21")
    expected = saved.simulate([5, 1], TIMES).reset_index()
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(path)), expected)
    assert len(json.loads(run("simulate", "m.json", "--table", "foxes.csv", "--json"))) == 60
    assert "either --times or --table" in run("simulate", "m.json", exit_code=2)
    assert "start lacks 'fox'" in run(
        "simulate", "m.json", *start[:2], "--times", "0..1", exit_code=1
    )

    assert "d(fox)/dt = c*prey*fox" in run("fit", "foxes.csv", LOTKA_VOLTERRA, "--order-by", "t")
    assert (
        len(json.loads(run("fit", "foxes.csv", LOTKA_VOLTERRA, "--order-by", "t", "--json"))) == 2
    )
    swing = run_of(lambda _, s: (s[1], -2 * s[0]), {"x": 1, "v": 0}, TIMES, 0.02)
    swing.rename(columns={"v": "x_dot"}).to_csv("swing.csv", index=False)
    options = "-t", "x", "-i", "x_dot", "--order-by", "t", "--acceleration", "--save", "s.json"
    assert run("discover", "swing.csv", *options).startswith("d2(x)/dt2 = -")
    assert "predicted_rate_of_rate_of_x" in run("predict", "s.json", "swing.csv")
