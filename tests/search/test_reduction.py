import numpy as np
import pytest

from polyfunc import SymbolicRegressor
from polyfunc.fitting.evaluation import evaluate
from polyfunc.language import standard
from polyfunc.language.canonical import add, call, divide, multiply, power
from polyfunc.language.program import MINUS_ONE, ONE, TWO, ZERO, Parameter, columns_of
from polyfunc.schemes.links import EXPONENTIAL, LINKS
from polyfunc.search.peeling import Peeled, peel
from polyfunc.search.reduction import Reduction, reductions
from tests.programs import X, Y, Z, reference, sample_of


def test_peeling_keeps_the_function(programs, rows, rng):
    for program in programs:
        offset, scale, core = (reference(part, rows) for part in peel(program, rng))
        expected = reference(program, rows)
        tolerance = 1e-9 * (np.abs(offset).max() + np.abs(expected).max())
        np.testing.assert_allclose(offset + scale * core, expected, atol=tolerance, rtol=1e-7)


def test_peeling_sets_aside_what_is_no_part_of_the_tangle(rng):
    tangle = add(*(multiply(Parameter(k), power(X, Parameter(k))) for k in (0.3, 1.4)))
    tangle = add(tangle, call(standard.sin, X), call(standard.exp, X), call(standard.tanh, X))
    program = add(multiply(Parameter(2.0), Z), multiply(Y, tangle))
    assert peel(program, rng) == (multiply(Parameter(2.0), Z), Y, tangle)


def test_slopes_show_the_one_variable_of_a_formula(rows):
    program = multiply(power(Y, TWO), call(standard.tanh, divide(X, Y)))
    sample = sample_of(rows, evaluate(program, rows))
    error, smallest = list(reductions(Peeled(ZERO, ONE, program), sample))[-1]
    (variable,) = smallest.variables
    assert error < 1e-20
    assert columns_of(variable) == [X, Y]
    small = smallest.sample(sample)
    steps = np.diff(small.target[small.columns[0].argsort()])
    assert (steps > 0).all() or (steps < 0).all()


@pytest.mark.parametrize("link", [EXPONENTIAL, *LINKS], ids=lambda link: link.name)
def test_the_problem_inside_a_link_is_the_inner_function(link, rows):
    inner = multiply(Parameter(-0.3 if link.name == "saturation" else 0.3), X)
    sample = sample_of(rows, -evaluate(multiply(Y, link.outer(inner)), rows))
    scaled = Reduction(Y if link.one_signed else multiply(MINUS_ONE, Y), (X,))
    reduction, small = scaled.through(link, scaled.sample(sample))
    np.testing.assert_allclose(small.target, reference(inner, rows))
    answer = reduction.restore(multiply(inner.args[0], *reduction.columns()))
    np.testing.assert_allclose(reference(answer, rows), sample.target)


def test_a_law_is_found_inside_an_exponential(rng):
    share = rng.uniform(0.01, 0.99, (500, 1))
    y = np.exp(-1.3 * (-np.log(share[:, 0])) ** 0.7)
    model = SymbolicRegressor(effort=1.5).fit(share, y + rng.normal(0, 1e-4, 500))
    assert model.predict([[1e-6]])[0] == pytest.approx(np.exp(-1.3 * np.log(1e6) ** 0.7), rel=0.01)
