import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
import sympy
from sklearn.base import clone

from polyfunc import SymbolicRegressor, primitive
from polyfunc.schemes.usage import Role, usages


@primitive
def front(x: float, centre: float, width: float) -> float:
    return math.erf((x - centre) / width)


def within(x: float, low: float, high: float) -> bool:
    return low < x < high


@pytest.fixture(scope="module")
def table():
    return np.random.default_rng(1).uniform(0.5, 5, (300, 2))


@pytest.fixture(scope="module")
def model(table):
    clean = 3.7 * table[:, 1] * np.vectorize(front)(table[:, 0], 2.63, 0.81)
    y = clean + np.random.default_rng(2).normal(0, 0.01 * clean.std(), len(clean))
    return SymbolicRegressor(primitives=[front], effort=0.1).fit(table, y)


def test_symmetries_show_what_each_constant_is():
    def relaxing(t: float, rate: float = 1.0, shape: float = 1.0) -> float:
        return math.exp(-((rate * t) ** shape))

    (usage,) = usages(primitive(relaxing))
    assert usage.roles == {1: Role.RATE, 2: Role.NUMBER}
    assert usages(front)[0].roles == {1: Role.PLACE, 2: Role.SCALE}


def test_a_law_is_found_with_honest_errors(model):
    assert "front(x0, " in model.to_text()
    constants = model.coefficients_
    assert len(constants) == 3
    assert (abs(constants.value - [3.7, 2.63, 0.81]) < 4 * constants.std_error).all()
    assert (constants.std_error < 0.01).all()


def test_sympy_agrees_with_predict(model, table):
    exported = sympy.lambdify(sympy.symbols("x0 x1"), model.to_sympy())
    np.testing.assert_allclose(exported(*table.T), model.predict(table), rtol=1e-10)


def test_a_condition_has_its_thresholds_placed(table):
    y = 1.5 * table[:, 1] + 4 * ((table[:, 0] > 1.3) & (table[:, 0] < 2.9))
    found = SymbolicRegressor(primitives=[within], effort=0.1).fit(table, y)
    assert "within(x0, " in found.to_text()
    np.testing.assert_allclose(found.predict(table), y)


def test_another_model_does_not_get_the_primitive(model, table):
    assert clone(model).primitives == [front]
    other = SymbolicRegressor(effort=0.03).fit(table, model.predict(table))
    assert not other.front_.formula.str.contains("front").any()


ELSEWHERE = """
import pickle, sys
import polyfunc

@polyfunc.primitive
def earlier(x: float, a: float, b: float) -> float:
    return x + a * b

earlier.identifier
model, table = pickle.load(sys.stdin.buffer)
pickle.dump(model.predict(table), sys.stdout.buffer)
"""


def test_a_model_predicts_the_same_in_a_process_with_other_primitives(model, table):
    given = pickle.dumps((model, table))
    done = subprocess.run([sys.executable, "-c", ELSEWHERE], input=given, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    np.testing.assert_array_equal(pickle.loads(done.stdout), model.predict(table))
