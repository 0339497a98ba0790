from __future__ import annotations

import math
from math import exp

import numpy as np
import pint
import pytest
import scipy.special
import sympy

from polyfunc import primitive
from polyfunc.explain.latex import to_latex
from polyfunc.explain.symbolic import to_sympy
from polyfunc.extend import SlowPrimitiveWarning, resolve_primitives
from polyfunc.fitting.evaluation import evaluate, trace
from polyfunc.kernels import evaluate as kernels
from polyfunc.kernels.blocks import compile_block
from polyfunc.language.program import Call, Column, Parameter, Sum
from polyfunc.language.types import Type

X, K = Column(0, "x"), Column(1, "k")
TABLE = np.array([1.0, 4.0, 9.0])
GAIN = 2.0


def decay(x):
    return exp(-x)


def damped(x: float, k: float) -> float:
    return np.sin(k * x) * decay(x) + math.log1p(x * x)


def huber(x: float, k: float) -> float:
    if abs(x) <= k:
        return x * x / 2
    return k * (abs(x) - k / 2)


def lambert(x: float, k: float) -> float:
    w, z = 1.0, k * x * x
    for _ in range(200):
        step = (w - z * math.exp(-w)) / (w + 1)
        w -= step
        if abs(step) < 1e-15:
            break
    return w


def bessel(x: float, k: float) -> float:
    return scipy.special.j0(k * x)


def bessel_or_one(x: float, k: float) -> float:
    return scipy.special.j0(k * x) if x > 0 else 1.0


def lambert_slope(x, k):
    w = scipy.special.lambertw(k * x * x).real
    return 2 * w / (x * (1 + w))


# Each function, its slope in x as worked out by hand, and whether numba can compile it.
CASES = [
    (
        damped,
        lambda x, k: (k * np.cos(k * x) - np.sin(k * x)) * np.exp(-x) + 2 * x / (1 + x * x),
        True,
    ),
    (huber, lambda x, k: np.clip(x, -k, k), True),
    (lambert, lambert_slope, True),
    (bessel, lambda x, k: -k * scipy.special.j1(k * x), False),
    (bessel_or_one, lambda x, k: -k * scipy.special.j1(k * x) * (x > 0), False),
]


def values(defined, *rows):
    columns = tuple(Column(k, f"x{k}", kind) for k, kind in enumerate(defined.inputs))
    return evaluate(Call(defined, columns), np.array(rows, float))


@pytest.mark.parametrize(("function", "slope", "compiles"), CASES)
def test_values_slopes_and_sympy_agree_with_the_function(function, slope, compiles, rng):
    defined, rows = primitive(function), rng.uniform((-3, 0.5), (3, 2), (600, 2)).T.copy()
    expected, program = np.vectorize(function)(*rows), Call(defined, (X, K))
    computed, adjoints = trace(program, rows, np.ones(600))
    np.testing.assert_allclose(computed[-1], expected, rtol=1e-11, atol=1e-14)
    np.testing.assert_allclose(adjoints[0], slope(*rows), rtol=1e-6, atol=1e-8)
    exported = sympy.lambdify(sympy.symbols("x k"), to_sympy(program))
    np.testing.assert_allclose(exported(*rows), expected, rtol=1e-11, atol=1e-14)
    assert (compile_block(defined).obstacle is None) == compiles
    assert len(kernels.trace.signatures) == 1


def test_differences_hold_at_arguments_too_small_to_scale_a_step_by():
    program, rows = Call(primitive(bessel), (X, K)), np.array([[1.0, 1.0], [5e-324, 1e-200]])
    np.testing.assert_allclose(trace(program, rows, np.ones(2))[1][:2], 0.0, atol=1e-9)


def test_the_user_is_told_why_a_function_is_slow():
    with pytest.warns(SlowPrimitiveWarning, match="bessel runs in Python.*j0"):
        resolve_primitives([bessel])


def test_python_has_the_last_word_where_compiled_integers_differ():
    @primitive
    def shrunk(x: float) -> float:
        return sum([x * 2**-n for n in range(3)])

    assert values(shrunk, [4.0]) == 7.0


def test_failures_give_nan_row_by_row():
    @primitive(domain=lambda x: x != 0.5)
    def looked_up(x: float) -> float:
        if x < 0:
            raise ValueError("negative")
        return TABLE[int(x)]

    assert compile_block(looked_up).obstacle is None
    found = values(looked_up, [-1, 0.5, 1, 1e9, math.nan, math.inf, 2])
    np.testing.assert_array_equal(found, [np.nan, np.nan, 4, np.nan, np.nan, np.nan, 9])


def test_booleans_go_in_and_come_out():
    @primitive
    def flipped(flip: bool, x: float) -> bool:
        return (x > 1) != flip

    assert values(flipped, [0, 0, 1, 1], [0, 2, 0, 2]).tolist() == [0, 1, 1, 0]
    flip = Column(1, "flip", Type.BOOLEAN)
    exported = to_sympy(Call(flipped, (flip, X)))
    truths = [exported.subs({"flip": f, "x": x}) for f in (False, True) for x in (0, 2)]
    assert truths == [False, True, True, False]


def test_a_primitive_may_call_itself_and_other_primitives():
    @primitive
    def halved(x: float) -> float:
        return x if abs(x) < 1 else halved(x / 2)

    @primitive
    def doubled(x: float) -> float:
        return 2 * halved(x)

    assert values(doubled, [0.5, 6.0]).tolist() == [1.0, 1.5]


def test_a_changed_global_makes_a_new_primitive_and_spares_the_old(monkeypatch):
    def amplified(x: float) -> float:
        return GAIN * x * x

    before = resolve_primitives(amplified)[0][-1]
    assert resolve_primitives(amplified)[0][-1] is before
    monkeypatch.setitem(globals(), "GAIN", 3.0)
    after = resolve_primitives(amplified)[0][-1]
    assert (values(before, [1]), before(1), values(after, [1])) == (2, 2, 3)


def test_derived_latex_keeps_its_arguments_together():
    @primitive
    def bell(x: float, k: float) -> float:
        return k / (1 + x**2)

    text = to_latex(Call(bell, (Sum((X, K)), Parameter(2.5))))
    assert text.startswith(r"\left(\frac{2.5}{")
    assert r"{\left(x + k\right)}^{2}" in text


def test_given_traits_replace_derived_ones():
    @primitive(name="cube", slopes=lambda x, y: (3 * x * x,), latex="C(#1)", cost=7.0)
    def third_power(x: float) -> float:
        return x**3

    program = Call(third_power, (X,))
    assert (third_power.name, to_latex(program), program.cost) == ("cube", "C(x)", X.cost + 7)
    assert trace(program, np.array([[2.0]]), np.ones(1))[1][0] == 12


def test_the_unit_rule_follows_from_the_arithmetic():
    def pulse(t: float, rate: float, shape: float) -> float:
        return t * math.tanh(rate * t) ** shape

    unit = pint.get_application_registry().Unit
    second, hertz, pure = unit("s"), unit("1/s"), unit("")
    assert primitive(pulse).unit(second, hertz, pure) == second
    assert primitive(huber).unit(second, second) == second**2
    assert primitive(damped).unit(pure, pure) == pure
    for function, units in [(huber, (second, unit("ms"))), (damped, (second, hertz))]:
        with pytest.raises(ValueError, match="cannot take the units"):
            primitive(function).unit(*units)


def untyped(x):
    return x


def misspelt(x: float) -> float:
    return math.sine(x)


def forgetful(x: float) -> float:
    return x if x > 0 else None


def nowhere(x: float) -> float:
    return math.log(-1 - x * x)


def endless(x: float) -> float:
    while x < 1:
        x *= 2
    return x


def noisy(x: float) -> float:
    return x + np.random.default_rng().random()


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (untyped, {}, "Annotate the argument 'x' of untyped"),
        (misspelt, {}, "misspelt.* raises AttributeError"),
        (forgetful, {}, "returns None"),
        (nowhere, {}, "no finite value.*ValueError"),
        (endless, {}, "does not finish"),
        (noisy, {}, "must not be random"),
        (huber, {"name": "exp"}, "cannot name"),
        (huber, {"constants": "c"}, "no float argument 'c'"),
        (huber, {"slopes": lambda x, k, y: (x, k)}, "slopes of huber do not match"),
        (huber, {"latex": "#3"}, "only #1 to #2"),
        (math.erf, {}, "written with def"),
    ],
)
def test_a_bad_definition_is_refused(function, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        primitive(**options)(function)
