"""Loops and recurrences, from the kernels to sympy, against plain NumPy."""

import pickle

import numpy as np
import pytest
import sympy

from polyfunc.explain.latex import to_latex
from polyfunc.explain.symbolic import to_sympy
from polyfunc.explain.text import to_text
from polyfunc.fitting.evaluation import evaluate, jacobian
from polyfunc.fitting.timeline import Timeline
from polyfunc.language import standard
from polyfunc.language.canonical import call, multiply, subtract
from polyfunc.language.loops import Element, Fold, Index, Kind, Recurrence, Vector
from polyfunc.language.program import Column, Parameter, Threshold, with_parameters
from polyfunc.language.rules import Rules

VECTOR = Vector("v", tuple(Column(k, f"v{k}") for k in range(5)), start=5)
V, TURNS = Element(VECTOR), range(5)
BODY = call(standard.sin, multiply(Parameter(0.7), V, Index()))
VALUES = np.random.default_rng(0).uniform(-1, 2, (5, 300))
TABLE = np.vstack([VALUES, VALUES])
BODIES = np.sin(0.7 * VALUES * np.arange(1, 6)[:, None])
PASSED = np.vstack([BODIES.cumsum(axis=0)[:-1] > 1.1, np.ones(300, bool)])

FOLDS = [
    (Fold(Kind.SUM, TURNS, (BODY,)), BODIES.sum(axis=0)),
    (Fold(Kind.PRODUCT, TURNS, (BODY,)), BODIES.prod(axis=0)),
    (Fold(Kind.MAX, TURNS, (BODY,)), BODIES.max(axis=0)),
    (Fold(Kind.MIN, TURNS, (BODY,)), BODIES.min(axis=0)),
    (Fold(Kind.ARGMAX, TURNS, (BODY,)), BODIES.argmax(axis=0) + 1),
    (Fold(Kind.ARGMIN, TURNS[1:], (BODY,)), BODIES[1:].argmin(axis=0) + 2),
    (Fold(Kind.CHANGE, TURNS[3:], (BODY,)), BODIES[4] - BODIES[3]),
    (Fold(Kind.STEPS, TURNS, (BODY, Threshold(1.1))), PASSED.argmax(axis=0) + 1),
    (Fold(Kind.COUNT, TURNS, (call(standard.greater, V, Threshold(0.2)),)), (VALUES > 0.2).sum(0)),
    (Fold(Kind.MAX, TURNS[1:], (subtract(V, Element(VECTOR, 1)),)), np.diff(VALUES, axis=0).max(0)),
]


def assert_slopes_match_differences(program, table):
    values = np.array(program.parameters)
    for slope, step in zip(
        jacobian(program, table, np.ones(table.shape[1])), 1e-7 * np.eye(len(values)), strict=True
    ):
        high, low = (
            evaluate(with_parameters(program, iter(values + s)), table) for s in (step, -step)
        )
        np.testing.assert_allclose(slope, (high - low) / 2e-7, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(("fold", "expected"), FOLDS)
def test_fold(fold, expected):
    program = pickle.loads(pickle.dumps(multiply(Parameter(2.0), fold)))
    np.testing.assert_allclose(evaluate(program, TABLE), 2 * expected, atol=1e-12)
    assert_slopes_match_differences(program, TABLE)
    exported = sympy.lambdify(sympy.symbols("v:5"), to_sympy(program))(*VALUES)
    np.testing.assert_allclose(exported, 2 * expected, atol=1e-12)
    assert to_latex(program).count("{") == to_latex(program).count("}")


def test_folds_read_as_words_and_as_mathematics():
    assert to_text(FOLDS[7][0]).startswith("steps_until(running sum of sin(0.7*")
    assert to_text(FOLDS[8][0]) == "count(v[i] > 0.2 for i from 1 to 5)"
    assert r"\sum_{i=1}^{5} \sin" in to_latex(FOLDS[0][0])


def test_a_loops_variable_is_refused_outside_it():
    assert not Rules().admits(BODY)
    assert Rules().admits(FOLDS[0][0])


@pytest.mark.parametrize(("rate", "averages"), [(0.3, True), (0.97, False), (-0.5, False)])
def test_recurrence_reads_the_whole_series_from_any_sample(rng, rate, averages):
    g, ages = rng.normal(size=700), np.r_[np.arange(400), np.arange(300)]
    expected = g.copy()
    for t in np.flatnonzero(ages):
        before = expected[t - 1]
        expected[t] = before + rate * (g[t] - before) if averages else rate * before + g[t]
    table = Timeline(np.array([g, ages, np.arange(700)]))
    program = Recurrence(Column(0, "g"), Parameter(rate), averages)
    for rows in (np.arange(700), rng.permutation(700)[:50]):
        part = pickle.loads(pickle.dumps(table.take(rows, axis=1)))
        np.testing.assert_allclose(evaluate(program, part), expected[rows], atol=1e-12)
        assert_slopes_match_differences(program, part)
