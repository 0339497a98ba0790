"""Kinds of law that no chain of small generalizations reaches."""

import numpy as np
import pandas as pd
import pytest

from polyfunc import SymbolicRegressor
from polyfunc.fitting.evaluation import evaluate
from polyfunc.language.program import Column
from polyfunc.language.rules import Rules
from polyfunc.schemes.periodogram import Periodogram
from polyfunc.schemes.scheme import Inputs

LAWS = {
    "a phase that is a sum": lambda a, b, c: 2 * a + np.cos(a * c + b - c + 0.7),
    "a fast wave with an amplitude": lambda a, b, c: a * b + b * np.sin(1.37 * c**2),
    "a product of fast waves": lambda a, b, c: np.sin(4.3 * a) * np.cos(2.9 * c),
    "a root beside a sum": lambda a, b, c: a * c - b + np.sqrt(3 * a - b * c + 5),
    "a root of columns of one sign": lambda a, b, c: c + b * np.sqrt(a * c),
    "poles beside a sum": lambda a, b, c: a * b + c / (a**2 - 3 * b),
    "two regimes": lambda a, b, c: np.where(b > 2.5, a * c, np.sin(c)),
}


def rows_of(law, rng):
    X = rng.uniform(-8, 8, (3000, 3))
    with np.errstate(invalid="ignore"):
        y = law(*X.T)
    return X[np.isfinite(y)][:600], y[np.isfinite(y)][:600]


@pytest.mark.parametrize("kind", LAWS)
def test_the_law_is_found(kind, rng):
    model = SymbolicRegressor(effort=0.8).fit(*rows_of(LAWS[kind], rng))
    X, y = rows_of(LAWS[kind], rng)
    assert np.mean(np.isclose(model.predict(X), y, atol=1e-8)) > 0.99, model.to_text()
    assert model.program_.size <= 24, model.to_text()


def test_a_sum_of_products_of_waves_becomes_one_wave(rng):
    X = pd.DataFrame(rng.uniform(-3, 3, (200, 2)), columns=["u", "v"])
    guess = "a*sin(u)*sin(v) + b*cos(u)*cos(v)"
    model = SymbolicRegressor(effort=0.1, guesses=guess).fit(X, 5.5 * np.cos(X.u - X.v))
    assert model.program_.size <= 8


def test_a_column_far_from_zero_is_measured_from_its_start(rng):
    X = pd.DataFrame({"t": 1.7e9 + 30.0 * np.arange(80)})
    y = 4 + 9 * np.exp(-(X.t - 1.7e9) / 700) + rng.normal(0, 0.03, 80)
    model = SymbolicRegressor(effort=0.2).fit(X, y)
    assert "(t - 1.7e9)" in model.to_text()
    assert model.predict(pd.DataFrame({"t": [1.7e9 + 9000]}))[0] == pytest.approx(4, abs=0.1)


def waves_in(columns, residuals):
    names = [Column(index, f"x{index}") for index in range(len(columns))]
    return Periodogram(Inputs(names, columns, Rules()), columns).waves(residuals)


def test_noise_seldom_shows_a_wave(rng):
    tables = (rng.normal(size=(4, 300)) for _ in range(20))
    assert sum(bool(waves_in(table[1:], table[0])) for table in tables) <= 3


def test_on_even_rows_a_wave_has_its_lowest_frequency():
    t = np.arange(200.0)[None]
    wave, *_ = waves_in(t, np.cos((2 * np.pi + 0.9) * t[0]))
    assert np.ptp(evaluate(wave.angle, t)) / np.ptp(t) == pytest.approx(0.9, abs=0.02)


def test_a_table_with_no_numbers_is_not_scanned(rng):
    X = pd.DataFrame({"kind": rng.choice(list("abc"), 120), "flag": rng.random(120) < 0.5})
    y = 3 * (X.kind == "a") + X.flag + rng.normal(0, 0.01, 120)
    assert SymbolicRegressor(effort=0.3).fit(X, y).score(X, y) > 0.999


def test_a_target_that_underflows(rng):
    X = rng.uniform(0.1, 5, (150, 2))
    model = SymbolicRegressor(effort=0.3).fit(X, np.exp(-90 * X[:, 0] * X[:, 1]))
    assert model.to_text() == "exp(-90*x0*x1)"
