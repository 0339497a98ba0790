import numpy as np
import pytest

from polyfunc.fitting.sample import Sample
from polyfunc.language import standard
from polyfunc.language.canonical import add, call, indicator, multiply, power
from polyfunc.language.program import HALF, MINUS_ONE, TWO, Column, Parameter, Threshold
from polyfunc.language.restrictions import Restrictions
from polyfunc.search.probing import Box

x, z = Column(0, "x"), Column(1, "z")
POSITIVE, RISING = Restrictions(sign=1), Restrictions(directions=((x, 1),))
# The rows lie on the diagonal of the unit square, and far apart.
ROWS = Sample(np.tile(np.linspace(0, 1, 4), (2, 1)), np.ones(4), np.ones(4))


def squared_distance(column, centre):
    return power(add(column, Parameter(-centre)), TWO)


def step(size):
    return multiply(Parameter(size), indicator(call(standard.greater, x, Threshold(0.4137))))


@pytest.mark.parametrize(
    ("restrictions", "of_margin"),
    [
        (POSITIVE, lambda m: add(x, multiply(MINUS_ONE, z), Parameter(1 + m))),
        (
            POSITIVE,
            lambda m: add(squared_distance(x, 0.41), squared_distance(z, 0.77), Parameter(m)),
        ),
        (RISING, lambda m: multiply(x, add(z, Parameter(m)))),
        (RISING, lambda m: add(multiply(Parameter(1 + m), x), call(standard.cos, add(x, z)))),
        (RISING, lambda m: add(x, step(m))),
    ],
    ids=["corner", "dip", "edge", "ridge", "jump"],
)
def test_a_slight_breach_between_the_rows_is_found(restrictions, of_margin):
    box = Box([x, z], ROWS, restrictions)
    assert box.holds_for(of_margin(1e-6))
    assert not box.holds_for(of_margin(-1e-6))


def test_poles_and_gaps_are_breaches():
    box = Box([x, z], ROWS, RISING)
    pole = multiply(Parameter(-1e-12), power(add(x, Parameter(-0.4137)), MINUS_ONE))
    assert not box.holds_for(add(x, pole))
    assert not box.holds_for(power(add(x, multiply(MINUS_ONE, z)), HALF))
    assert box.holds_for(power(x, HALF))
