"""Systems that the search must find."""

import numpy as np
import pandas as pd
import pytest
import sympy

from polyfunc import Constraints, SymbolicRegressor
from tests.trajectories import foxes, lorenz, predation, run_of, solved

TIMES = np.linspace(0, 10, 150)


def found(table, states, **options):
    model = SymbolicRegressor(**{"order_by": "t", "derivative": True} | options)
    return model.fit(table, table[states])


def forms(model):
    return model.rivals_.query("chosen")["form"].item().splitlines()


def terms(model):
    """The set of each equation's terms, without their coefficients."""
    sides = model.to_sympy()
    return [
        {str(term.as_coeff_Mul()[1]) for term in sympy.Add.make_args(side)}
        for side in (sides.values() if isinstance(sides, dict) else [sides])
    ]


def test_a_noisy_decay_is_not_a_function_of_time():
    assert forms(found(run_of(lambda _, x: -0.4 * x, {"x": 5}, TIMES, 0.1), "x")) == ["c1*x"]


def test_a_state_that_stands_still_has_no_term():
    assert found(pd.DataFrame({"t": TIMES, "x": 3.0}), "x").to_text() == "0"


def test_lorenz_at_two_percent_noise():
    model = found(run_of(lorenz, {"x": 2, "y": 8, "z": 12}, TIMES, 0.02), ["x", "y", "z"])
    assert terms(model) == [{"x", "y"}, {"x", "y", "x*z"}, {"x*y", "z"}]


def test_a_pendulum_from_noisy_angles_alone():
    table = run_of(lambda _, s: (s[1], -4.9 * np.sin(s[0])), {"a": 2.5, "v": 0}, TIMES, 0.05, 1)
    units = {"a": "", "t": "s"}
    model = found(table.drop(columns="v"), "a", derivative=2, units=units)
    assert model.summary().startswith("d2(a)/dt2 = ") and forms(model) == ["c1*sin(a)"]
    assert model.coefficients_["value"]["c1"] == pytest.approx(-4.9, rel=0.02)
    assert model.coefficients_["unit"].tolist() == ["1/s**2"]


def test_a_flow_between_two_states_has_one_constant():
    def epidemic(_, s):
        return -0.4 * s[0] * s[1], 0.4 * s[0] * s[1] - 0.3 * s[1]

    model = found(run_of(epidemic, {"s": 7, "i": 0.3}, TIMES, 0.03), ["s", "i"])
    assert forms(model) == ["d(s)/dt = -c1*s*i", "d(i)/dt = c1*s*i + c2*i"]
    np.testing.assert_allclose(model.coefficients_["value"], [0.4, -0.3], rtol=0.03)


def test_clean_rows_give_a_saturation_and_nothing_besides():
    def rates(_, s):
        return 0.8 - 0.5 * s[0], 2 * s[0] ** 2 / (4 + s[0] ** 2) - 0.1 * s[1]

    model = found(run_of(rates, {"u": 0.1, "v": 0}, TIMES), ["u", "v"])
    states = np.random.default_rng(0).uniform(0, 10, (2, 20))
    predicted = model.predict(pd.DataFrame({"t": range(20), "u": states[0], "v": states[1]}))
    np.testing.assert_allclose(predicted.T, rates(0, states), atol=1e-4)
    assert len(model.coefficients_) == 5


def test_time_enters_a_forced_oscillator():
    def forced(t, s):
        return s[1], 1.5 * np.cos(2.3 * t) - 1.4 * s[0] - 0.2 * s[1]

    model = found(run_of(forced, {"x": 2, "v": 0}, 3 * TIMES, 0.05), ["x", "v"])
    (wave,) = model.to_sympy()["v"].atoms(sympy.sin, sympy.cos)
    assert float(wave.args[0].coeff("t")) == pytest.approx(2.3, rel=0.01)
    assert terms(model)[0] == {"v"} and len(terms(model)[1]) == 3


def test_a_driving_input_is_told_from_an_idle_one(rng):
    heat = np.repeat(rng.uniform(0, 3, 15), 10)

    def rates(t, x):
        return 2 * np.interp(t, TIMES, heat) - 0.7 * x

    table = run_of(rates, {"x": 1}, TIMES, 0.05, method="RK45")
    assert terms(found(table.assign(heat=heat, idle=rng.normal(size=150)), "x")) == [{"heat", "x"}]


def test_runs_of_four_uneven_points_with_gaps(rng):
    runs = [
        run_of(
            predation, {"prey": prey, "fox": fox}, np.r_[0, np.sort(rng.uniform(0, 2, 3))]
        ).assign(run=k)
        for k, (prey, fox) in enumerate(rng.uniform(1, 8, (25, 2)))
    ]
    table = pd.concat(runs, ignore_index=True)
    table[["prey", "fox"]] *= rng.normal(1, 0.03, (100, 2))
    table.loc[::7, "fox"] = np.nan
    model = found(table, ["prey", "fox"], group_by="run")
    assert terms(model) == [{"prey", "fox*prey"}, {"fox", "fox*prey"}]
    assert len(model.starts_) == 25


def test_a_coefficient_that_differs_by_run(rng):
    runs = [
        run_of(lambda _, x, k=k: 2 - k * x, {"x": 9}, TIMES[::8], 0.02, seed).assign(run=f"r{seed}")
        for seed, k in enumerate(rng.uniform(0.3, 0.9, 6))
    ]
    model = found(pd.concat(runs, ignore_index=True), "x", group_by="run")
    assert sorted(forms(model)[0].replace("c1", "c").replace("c2", "c").split(" + ")) == [
        "c",
        "c[run]*x",
    ]


def test_a_long_table_is_searched_in_part_and_fitted_in_whole():
    model = found(foxes(6000), ["prey", "fox"])
    assert terms(model) == [{"prey", "fox*prey"}, {"fox", "fox*prey"}]
    assert model.system_.rows == 12000 and model.coefficients_["t"].abs().min() > 500


def test_a_seed_gives_one_answer_whatever_the_order_of_the_rows():
    table = foxes()
    first, second = (
        found(t, ["prey", "fox"]) for t in (table, table.sample(frac=1, random_state=0))
    )
    assert first.summary() == second.summary()


@pytest.mark.parametrize(("per_second", "unit"), [(1e-6, 1e9), (1e5, 1e-9)])
def test_the_units_of_the_table_do_not_matter(per_second, unit):
    model = found(foxes() * [unit, 3 * unit, per_second], ["prey", "fox"])
    assert terms(model) == [{"prey", "fox*prey"}, {"fox", "fox*prey"}]


def test_the_band_allows_for_rivals():
    def logistic(_, x):
        return 1.8 * x - 0.11 * x**2

    model = found(run_of(logistic, {"x": 11}, TIMES, 0.5), "x")
    path, truth = model.simulate([1], [0, 1]).loc[1], solved(logistic, [1], [0, 1])[0, -1]
    assert path["x_low"] < truth < path["x_high"]
    alone = model.system_.begun_at(np.ones(1)).confidence_band(np.array([[0, 0], [0, 1.0]]), 0.95)
    assert path["x_high"] - path["x_low"] > 1.5 * (alone.high - alone.low)[1]


def test_constraints_and_guesses_hold():
    table = run_of(lambda _, x: 0.3 - np.sin(x), {"x": -2.5}, TIMES, 0.01)
    assert "sin" not in found(table, "x", functions=["exp"], effort=0.2).to_text()
    assert found(table, "x", max_size=3, effort=0.2).program_.size <= 3
    asked = Constraints(required="t")
    assert "t" in map(str, found(table, "x", constraints=asked, effort=0.2).to_sympy().free_symbols)
    table = run_of(lambda _, x: -np.arctan(x**3) - 0.2, {"x": 3}, TIMES, 0.003)
    assert "atan" in found(table, "x", guesses="a*atan(x**3) + b", effort=0.2).to_text()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.assign(prey=np.nan), {}, "'prey' has no values"),
        (lambda t: t[:2], {}, "too few to find a system"),
        (lambda t: t.assign(run=range(len(t))), {"group_by": "run"}, "at two times or more"),
        (lambda t: t.assign(prey_dot=1.0), {"derivative": 2}, "adds the column 'prey_dot'"),
        (lambda t: t, {"derivative": 2, "lags": 1}, "cannot be used with lags"),
        (lambda t: t, {"derivative": 3}, "'derivative' parameter"),
        (lambda t: t.assign(t=t.t.round()), {}, "Duplicate time"),
    ],
)
def test_bad_tables_are_named(change, options, message):
    with pytest.raises(ValueError, match=message):
        found(change(foxes()), "prey", **options)
