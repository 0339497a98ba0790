import math
import pickle

import pytest

from polyfunc.explain.text import to_text
from polyfunc.language import standard
from polyfunc.language.canonical import add, call, divide, multiply, negate, power, subtract
from polyfunc.language.exact import exact_form, simplest_between
from polyfunc.language.program import (
    HALF,
    ONE,
    TWO,
    ZERO,
    Constant,
    Parameter,
    Product,
    Sum,
    with_leaves,
)
from polyfunc.language.rules import Rules
from polyfunc.language.scaling import loosen, settle
from tests.programs import FLAG, KIND, X, Y, Z, canonicalized


def mirrored(tree):
    args = tuple(map(mirrored, tree.args))
    return tree.with_args(args[::-1] if isinstance(tree, Sum | Product) else args)


def shape(program):
    """The program without the last digits of its constants, which depend on the order of sums."""
    return to_text(
        with_leaves(
            program, lambda n: Constant(round(n.value, 9)) if isinstance(n, Constant) else n
        )
    )


def test_the_order_of_terms_and_factors_does_not_matter(trees):
    for tree in trees:
        if not tree.parameters:
            assert shape(canonicalized(mirrored(tree))) == shape(canonicalized(tree)), tree
    assert add(X, multiply(Y, Z), ONE) == add(multiply(Z, Y), add(ONE, X))


@pytest.mark.parametrize(
    ("built", "expected"),
    [
        (add(X, X), multiply(TWO, X)),
        (subtract(X, X), ZERO),
        (divide(multiply(X, Y), X), Y),
        (multiply(Z, Z), power(Z, TWO)),
        (power(power(X, TWO), HALF), X),
        (call(standard.log, call(standard.exp, Z)), Z),
        (call(standard.exp, multiply(TWO, call(standard.log, X))), power(X, TWO)),
        (call(standard.cos, negate(Z)), call(standard.cos, Z)),
        (call(standard.sin, negate(Z)), negate(call(standard.sin, Z))),
        (call(standard.absolute, X), X),
    ],
)
def test_equal_formulas_are_one_program(built, expected):
    assert built == expected


def test_the_root_of_a_square_keeps_its_sign():
    assert power(power(Z, TWO), HALF) != Z


def test_an_odd_power_has_no_sign_to_keep():
    assert power(power(Z, Constant(-1)), Constant(-0.5)) == power(Z, HALF)


def test_fitted_values_are_not_structure():
    one, other = (multiply(Parameter(value), X) for value in (2.5, -7.0))
    assert one.code == other.code
    assert one != other


def test_settling_removes_a_redundant_scale():
    loose = loosen(multiply(Parameter(2.0), X, add(Y, multiply(Parameter(3.0), Z))))
    assert len(loose.parameters) == 3
    assert len(settle(loose, list(loose.parameters), [1.0] * 3, [True] * 3).parameters) == 2


@pytest.mark.parametrize(
    ("primitive", "args"),
    [(standard.exp, [FLAG]), (standard.greater, [KIND, ONE]), (standard.choose, [X, X, Y])],
)
def test_a_call_refuses_the_wrong_types(primitive, args):
    with pytest.raises(TypeError, match=f"{primitive.name} takes"):
        call(primitive, *args)


def test_rules_limit_size_nesting_and_primitives():
    nested = call(standard.sin, call(standard.exp, Z))
    assert Rules().admits(nested)
    assert not Rules(max_size=2).admits(nested)
    assert not Rules(max_nesting=1).admits(nested)
    assert not Rules(primitives=(standard.sin,)).admits(nested)
    assert not Rules().admits(FLAG)


def test_programs_survive_pickling(programs):
    assert pickle.loads(pickle.dumps(programs)) == programs


def test_only_simple_numbers_have_exact_forms():
    for value in (1.5, 2 * math.pi, 1 / 3, (2 * math.pi) ** -0.5):
        assert exact_form(value).value == pytest.approx(value, rel=1e-15)
    assert exact_form(3.1416) is None
    assert simplest_between(1.45, 1.6).value == 1.5
    assert Constant(2).cost < Constant(2 * math.pi).cost < Constant(6.2831).cost
