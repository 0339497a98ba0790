import numpy as np
import pytest

from polyfunc.fitting.evaluation import evaluate, evaluate_all, evaluate_finite, jacobian
from polyfunc.language import standard
from polyfunc.language.program import (
    Call,
    Column,
    Constant,
    Parameter,
    Power,
    Product,
    columns_of,
    with_parameters,
)
from tests.programs import X, Z, random_rows, reference


def central_differences(program, rows, step=1e-6):
    def moved(shift):
        return reference(with_parameters(program, iter(program.parameters + shift)), rows)

    shifts = step * np.eye(len(program.parameters))
    return np.array([(moved(shift) - moved(-shift)) / (2 * step) for shift in shifts])


def test_values_match_numpy(trees, rows):
    for tree, values in zip(trees, evaluate_all(trees, rows), strict=True):
        expected = reference(tree, rows)
        np.testing.assert_allclose(values, expected, rtol=1e-9, atol=1e-9, err_msg=repr(tree))


@pytest.mark.parametrize("order", ["C", "F"])
def test_columns_read_in_place_give_the_same_bits(trees, rows, order):
    rows = np.tile(rows, 8)  # more than a block
    expected, laid = evaluate_all(trees, rows), np.array(rows, order=order)
    np.testing.assert_array_equal(evaluate_all(trees, laid), expected)
    for tree, own in zip(trees, expected, strict=True):
        values = evaluate_finite(tree, dict(enumerate(laid)), rows.shape[1])
        np.testing.assert_array_equal(values, own, err_msg=repr(tree))
    np.testing.assert_array_equal(laid, rows)


@pytest.mark.parametrize("cell", [np.nan, np.inf])
def test_no_bad_cell_goes_unnoticed(trees, rows, cell):
    for tree in trees:
        for column in columns_of(tree):
            spoilt = np.tile(rows, 8)
            spoilt[column.index, -1] = cell
            assert evaluate_finite(tree, dict(enumerate(spoilt)), spoilt.shape[1]) is None, tree


@pytest.mark.parametrize("count", [0, 1, 255, 256, 257, 9000])
def test_any_number_of_rows(count):
    rows = random_rows(count)
    program = Product((Parameter(2.0), Z, Power(X, Parameter(0.7))))
    x, _, z, *_ = rows
    np.testing.assert_allclose(evaluate(program, rows), 2 * z * x**0.7)
    expected = [z * x**0.7, 2 * z * x**0.7 * np.log(x)]
    np.testing.assert_allclose(jacobian(program, rows, np.ones(count)), expected)


@pytest.mark.parametrize("exponent", [2, 3, -1, -2, 17, -20, 0.5, -0.5, 1.5, 0.3, -0.3])
@pytest.mark.parametrize("kind", [Constant, Parameter])
def test_powers_are_not_protected(exponent, kind):
    rows = np.array([[-2.0, 0.0, 1e-25, 0.5, 1.0, 1e25, np.nan]])
    program = Power(X, kind(exponent))
    np.testing.assert_allclose(evaluate(program, rows), reference(program, rows), rtol=1e-12)


def test_jacobians_match_finite_differences(trees, rows, rng):
    weights = rng.uniform(0.5, 2, rows.shape[1])
    for tree in (tree for tree in trees if tree.parameters):
        found, expected = jacobian(tree, rows, weights), weights * central_differences(tree, rows)
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-5, err_msg=repr(tree))


@pytest.mark.parametrize("function", [*standard.FUNCTIONS, standard.absolute], ids=lambda f: f.name)
def test_each_function_has_the_right_slope(function, rows):
    scale = 2.5 if function is standard.acosh else 0.3
    program = Call(function, (Product((Parameter(scale), X)),))
    slopes = jacobian(program, rows, np.ones(rows.shape[1]))
    np.testing.assert_allclose(slopes, central_differences(program, rows), 1e-6, equal_nan=False)


def test_a_huge_whole_power_is_not_multiplied_out():
    values = evaluate(Power(Column(0, "x"), Constant(1e15 + 1)), np.array([[-1.0, 0.5, 1.0]]))
    np.testing.assert_array_equal(values, [-1, 0, 1])
