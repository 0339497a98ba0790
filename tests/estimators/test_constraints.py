"""Units and constraints. pint's own arithmetic is the reference for every claim about units."""

import math
import operator
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pint
import pytest

from polyfunc import Constraints, SymbolicRegressor
from polyfunc.estimators.constraints import constant_units, make_rules
from polyfunc.explain.text import to_text
from polyfunc.extend import primitive
from polyfunc.fitting.evaluation import evaluate
from polyfunc.language import standard
from polyfunc.language.canonical import add, call, indicator, multiply, power
from polyfunc.language.program import (
    ONE,
    Call,
    Column,
    Constant,
    Number,
    Parameter,
    Power,
    Product,
    Sum,
    Threshold,
    columns_of,
)
from polyfunc.language.types import Type

Quantity = pint.get_application_registry().Quantity
PURE_CONSTANTS = Constraints(dimensional_constants=False)
UNITS = {"d": "m", "far": "km", "t": "s", "angle": "degree", "share": "%", "n": "", "y": "m/s"}
COLUMNS = [Column(k, name, positive=True) for k, name in enumerate(list(UNITS)[:-1])]
d, far, t, angle, share, n = COLUMNS
RULES = make_rules(COLUMNS, "y", units=UNITS)
PURE_RULES = make_rules(COLUMNS, "y", units=UNITS, constraints=PURE_CONSTANTS)
FUNCTIONS = {"abs": abs, "greater": operator.gt, "less": operator.lt}
FUNCTIONS |= {name: getattr(np, f"arc{name[1:]}") for name in ("asin", "acos", "atan", "asinh")}


def pure(quantity):
    """Its value as a pure number, forgiving the rounding of fitted exponents."""
    assert all(abs(exponent) < 1e-8 for exponent in quantity.dimensionality.values()), quantity
    return quantity.to_root_units().magnitude


def with_pint(program, rows, units, of_constants):
    """The program's value in the target's unit, with pint converting and checking at every step."""
    remaining = iter(of_constants)

    def visit(node):
        if isinstance(node, Column):
            return Quantity(rows[node.index], units[node.name])
        if isinstance(node, Number):
            is_fitted = isinstance(node, Parameter | Threshold)
            return Quantity(node.value, next(remaining) if is_fitted else "")
        args = [visit(arg) for arg in node.args]
        if isinstance(node, Sum):
            return sum(pure(term / (1 * args[0].units)) for term in args) * args[0].units
        if isinstance(node, Product):
            return math.prod(args)
        if isinstance(node, Power):
            return args[0] ** pure(args[1])
        name = node.primitive.name
        if name == "if":
            return np.where(args[0], args[1], args[2] if np.any(args[2].m) else 0 * args[1])
        if name in ("abs", "greater", "less"):
            return FUNCTIONS[name](*args)
        return Quantity((FUNCTIONS.get(name) or getattr(np, name))(pure(args[0])))

    value = pure(visit(program) / Quantity(1.0, units["y"]))
    assert next(remaining, None) is None
    return value


def random_program(rng, depth):
    """Positive for positive columns, so that any power or logarithm of it is defined."""
    if depth == 0:
        return COLUMNS[rng.integers(len(COLUMNS))]
    a, b = (random_program(rng, rng.integers(depth)) for _ in range(2))
    number = (Parameter(rng.uniform(1, 2)), Constant(2), ONE)[rng.integers(3)]
    return (
        add(multiply(number, a), b),
        add(a, number),
        multiply(a, b),
        power(a, Constant(rng.choice([-1, 0.5, 2]))),
        call(standard.tanh, multiply(number, a)),
        add(number, call(standard.log, add(a, ONE))),
        call(standard.absolute, add(a, multiply(Constant(-1.5), b), Constant(-0.1))),
        add(b, multiply(a, indicator(call(standard.greater, d, Threshold(1.5))))),
    )[rng.integers(8)]


def test_any_program_can_be_repaired_into_one_that_pint_accepts(rng):
    rows = rng.uniform(1, 2, (len(COLUMNS), 5))
    for _ in range(200):
        program = random_program(rng, 4)
        repaired = RULES.dimensions.repaired(program)
        assert RULES.dimensions.hold_for(repaired), to_text(program)
        value = with_pint(repaired, rows, UNITS, constant_units(repaired, RULES))
        np.testing.assert_allclose(value, evaluate(program, rows), 1e-8, err_msg=to_text(program))


def speed(*factors):
    return multiply(d, power(t, Constant(-1)), *factors)


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        (speed(), []),
        (speed(Parameter(2), call(standard.sin, n)), [""]),
        (multiply(Parameter(9.8), t), ["m/s**2"]),
        (multiply(Parameter(1000), far, power(t, Constant(-1))), ["m/km"]),
        (speed(call(standard.sin, multiply(Parameter(0.017), angle))), ["1/deg"]),
        (speed(add(ONE, multiply(Parameter(0.01), share))), ["1/%"]),
        (multiply(Parameter(3), power(t, Parameter(0.37))), ["m/s**1.37", ""]),
        (speed(indicator(call(standard.greater, far, Threshold(2)))), ["km"]),
    ],
)
def test_constants_get_their_units(program, expected):
    assert RULES.admits(program)
    assert constant_units(program, RULES) == expected
    is_pure = all(Quantity(1, unit).dimensionless for unit in expected)
    assert PURE_RULES.admits(program) == is_pure


@pytest.mark.parametrize(
    "program",
    [
        d,
        multiply(Constant(2), t),
        multiply(far, power(t, Constant(-1))),
        add(speed(), ONE),
        speed(call(standard.sin, angle)),
        speed(add(ONE, share)),
        speed(call(standard.exp, t)),
        speed(power(d, n)),
        speed(power(t, Parameter(0.1))),
        speed(indicator(call(standard.greater, d, far))),
    ],
    ids=to_text,
)
def test_only_a_fitted_constant_can_carry_a_unit(program):
    assert not RULES.admits(program)


def test_a_logarithm_trades_its_offset_for_a_scale():
    line = add(Parameter(3.0), multiply(Parameter(2.0), call(standard.log, t)))
    repaired = RULES.dimensions.repaired(line)
    assert repaired.parameters == pytest.approx((2.0, math.exp(1.5)))
    assert constant_units(repaired, RULES) == ["m/s", "1/s"]


def test_hopeless_programs_are_pruned_before_they_are_fitted():
    for part in (call(standard.sin, multiply(Parameter(1), t)), add(d, t)):
        assert RULES.admits_part(part)
        assert not PURE_RULES.admits_part(part)
    assert PURE_RULES.admits_part(add(d, far))
    assert not PURE_RULES.may_lead_to_admission(multiply(Parameter(1), d))
    assert PURE_RULES.may_lead_to_admission(speed(power(t, Parameter(0.1))))


def test_a_primitive_follows_its_own_unit_rule():
    @primitive(unit=lambda x, k: (1 * x + 1 * k).units)
    def softer(x: float, k: float) -> float:
        return x * k / (k + x)

    @primitive
    def plain(x: float, k: float) -> float:
        return x / (k + x + x * x)

    rules = make_rules(COLUMNS, "y", primitives=[softer, plain], units=UNITS)
    ruled = multiply(Call(softer, (d, Parameter(2))), power(t, Constant(-1)))
    assert rules.admits(ruled)
    assert constant_units(ruled, rules) == ["m"]
    assert not rules.admits(speed(Call(plain, (d, Parameter(2)))))
    assert rules.admits(speed(Call(plain, (n, Parameter(2)))))


def test_units_that_are_left_out_are_unknown_and_celsius_counts_from_its_zero():
    rules = make_rules([d, t], "y", units={"t": "degC", "y": pint.Unit("J")})
    program = add(multiply(Parameter(2), d), multiply(Parameter(3), t))
    assert constant_units(program, pickle.loads(pickle.dumps(rules))) == ["J/[d]", "J/Δ°C"]
    assert constant_units(program, make_rules([d, t], "y")) is None


@pytest.mark.parametrize(
    ("units", "constraints", "message"),
    [
        ({"speed": "m"}, {}, "'speed', which is no column"),
        ({"d": "parsnip"}, {}, "unit of 'd'.*parsnip"),
        ({"d": "m/("}, {}, "unit of 'd'"),
        ({"d": "dB"}, {}, "'d'.*logarithmic"),
        ({"kind": "m"}, {}, "'kind' is a category"),
        ({"d": "degC", "y": "K"}, {"dimensional_constants": False}, "'d'.*kelvin"),
        ({"d": "m"}, {"dimensional_constants": False}, "none for 'y'"),
        (None, {"dimensional_constants": False}, "needs the units"),
        (None, {"required": "e"}, "required names 'e'"),
        (None, {"required": "d", "excluded": ["d"]}, "both required and excluded"),
        (None, {"increasing": "d", "decreasing": "d"}, "both increasing and decreasing"),
        (None, {"increasing": "kind"}, "'kind' holds categories"),
        (None, {"sign": "+"}, "sign must be"),
        (None, {"forbidden_nestings": ("sin", "exp")}, "list of pairs"),
        (None, {"forbidden_nestings": [("sin", "ln")]}, "'ln', which is no function"),
    ],
)
def test_bad_arguments_are_explained(units, constraints, message):
    columns = [d, Column(1, "kind", Type.CATEGORY, levels=("a", "b"))]
    with pytest.raises(ValueError, match=message):
        make_rules(columns, "y", units=units, constraints=Constraints(**constraints))


def table(rng, rows=150, **ranges):
    return pd.DataFrame({name: rng.uniform(*span, rows) for name, span in ranges.items()})


def fitted(X, y, units=None, effort=0.1, **constraints):
    model = SymbolicRegressor(effort=effort, units=units, constraints=Constraints(**constraints))
    return model.fit(X, np.asarray(y))


def front(model):
    """The model, switched to each of its formulas in turn."""
    return (model.select(size) for size in model.front_["size"])


def assert_front_is_consistent(model, X, units):
    for member in front(model):
        shown = member.coefficients_["unit"].drop(list(member.estimate_.named_exponents))
        value = with_pint(member.program_, X.to_numpy().T, units, shown)
        np.testing.assert_allclose(value, member.predict(X), 1e-7, err_msg=member.to_text())


def test_a_coefficient_of_one_stays_when_it_carries_a_unit(rng):
    X, units = table(rng, t=(1, 5)), {"t": "s", "y": "m"}
    model = fitted(X, X.t, units)
    assert model.to_text() == "1*t"
    assert model.coefficients_["unit"].tolist() == ["m/s"]


def test_a_logarithmic_law_keeps_its_standard_errors(rng):
    X, units = table(rng, t=(1, 50)), {"t": "s", "y": "m"}
    model = fitted(X, rng.normal(2.3 * np.log(X.t / 4), 0.01), units)
    assert model.coefficients_["value"].tolist() == pytest.approx([2.3, 0.25], rel=0.01)
    assert model.coefficients_["std_error"].notna().all()
    assert_front_is_consistent(model, X, units)


@pytest.mark.parametrize("dimensional_constants", [True, False])
def test_mixed_scales_are_converted_by_fitted_constants(rng, dimensional_constants):
    X = table(rng, v=(20, 200), g=(2, 20), angle=(5, 85))
    units = {"v": "km/h", "g": "m/s**2", "angle": "deg", "y": "m"}
    reach = (X.v / 3.6) ** 2 / X.g * np.sin(np.radians(2 * X.angle))
    y = rng.normal(reach, 0.1)
    model = fitted(X, y, units, 0.3, dimensional_constants=dimensional_constants)
    np.testing.assert_allclose(model.predict(X), reach, 0.05)
    assert all(Quantity(1, unit).dimensionless for unit in model.coefficients_["unit"])
    assert_front_is_consistent(model, X, units)


def test_even_noise_gets_a_formula_of_the_right_dimension(rng):
    X, units = table(rng, L=(1, 2), g=(1, 2)), {"L": "m", "g": "m/s**2", "y": "s"}
    model = fitted(X, rng.normal(5, 1, len(X)), units, dimensional_constants=False)
    assert all(set(member.coefficients_["unit"]) <= {""} for member in front(model))
    assert_front_is_consistent(model, X, units)


def test_it_is_an_error_if_nothing_satisfies_the_rules(rng):
    X = table(rng, t=(1, 5))
    with pytest.raises(ValueError, match="target's unit, m,"):
        fitted(X, X.t**2, {"t": "s", "y": "m"}, 0.03, dimensional_constants=False)
    with pytest.raises(ValueError, match="no formula that satisfies"):
        SymbolicRegressor(effort=0.03, max_size=2, constraints=Constraints(required="t")).fit(
            X, 3 * X.t.to_numpy()
        )


def test_required_and_excluded_columns(rng):
    X = table(rng, a=(1, 2), b=(1, 2), idle=(1, 2)).assign(kind=rng.choice(["u", "v"], 150))
    y = rng.normal(3 * X.a**2 + X.b, 0.01)
    model = fitted(X, y, required=["idle", "kind"], excluded="b")
    assert model.score(X, y) > 0.95
    for member in front(model):
        names = {column.name for column in columns_of(member.program_)}
        assert {"idle", "kind"} <= names <= {"idle", "kind", "a"}


def test_a_required_column_enters_with_the_right_dimension(rng):
    X = table(rng, d=(1, 2), t=(1, 2), wait=(1, 2))
    units = {"d": "m", "t": "s", "wait": "min", "y": "m/s"}
    y = rng.normal(X.d / X.t, 0.01)
    model = fitted(X, y, units, required="wait", dimensional_constants=False)
    assert model.score(X, y) > 0.99
    assert all("wait" in formula for formula in model.front_["formula"])
    assert_front_is_consistent(model, X, units)


def test_forbidden_nestings(rng):
    def nests(model):
        calls = [node for node in model.program_.nodes() if isinstance(node, Call)]
        inside = [to_text(node.args[0]) for node in calls if node.primitive is standard.exp]
        return any("sin(" in text for text in inside)

    X = table(rng, x=(0, 6))
    y = np.exp(np.sin(X.x))
    assert nests(fitted(X, y))
    assert not any(map(nests, front(fitted(X, y, forbidden_nestings=[("exp", "sin")]))))


def grid(X, points=60):
    axes = np.meshgrid(*[np.linspace(X[c].min(), X[c].max(), points) for c in X], indexing="ij")
    return pd.DataFrame({name: axis.ravel() for name, axis in zip(X, axes, strict=True)})


def test_a_sign_holds_in_corners_that_have_no_rows(rng):
    X = table(rng, b=(1, 5))
    X["a"] = X.b + rng.uniform(0.5, 2, len(X))
    y = rng.normal(X.a - X.b, 0.01)
    assert fitted(X, y).predict(grid(X)).min() < 0
    model = fitted(X, y, effort=0.2, sign="positive")
    assert model.score(X, y) > 0.9
    assert all(member.predict(grid(X)).min() >= 0 for member in front(model))


def test_the_constant_fallback_obeys_the_sign(rng):
    X = table(rng, x=(1, 2))
    y = np.where(X.x > 1.9, 5.0, -1.0)
    model = fitted(X, y, effort=0.05, sign="positive")
    assert y.mean() < 0
    assert all(member.predict(grid(X)).min() >= 0 for member in front(model))


def test_directions_hold_against_the_data(rng):
    X = table(rng, x=(0, 5), z=(1, 3))
    y = rng.normal((X.x + 2 * np.sin(2 * X.x)) / X.z, 0.05)
    model = fitted(X, y, effort=0.2, increasing="x", decreasing="z")
    assert model.score(X, y) > 0.3
    for member in front(model):
        values = member.predict(grid(X)).reshape(60, 60)
        assert np.diff(values, axis=0).min() >= -1e-12
        assert np.diff(values, axis=1).max() <= 1e-12


def test_a_law_that_obeys_the_constraints_is_still_found(rng):
    X = table(rng, s=(0, 4))
    X.loc[0, "s"] = 0.0
    model = fitted(X, 2.7 * X.s / (0.83 + X.s), sign="positive", increasing="s")
    assert model.to_text() == "2.7*s/(0.83 + s)"


def test_pint_is_not_imported_without_units():
    script = "import sys, polyfunc.estimators.regressor; sys.exit('pint' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_rates_divide_by_time_and_lags_keep_their_unit(rng):
    X = pd.DataFrame({"t": rng.uniform(0.5, 1.5, 120).cumsum(), "x": rng.normal(size=120)})
    y = (3.7 * X.x.diff() / X.t.diff() + 1.3 * X.x.shift()).fillna(0).rename("force")
    units = {"t": "s", "x": "m", "force": "N"}
    model = SymbolicRegressor(effort=0.1, order_by="t", lags=1, units=units).fit(X, y)
    table = model.coefficients_.round(6).set_index("value")
    assert table["unit"].to_dict() == {3.7: "N*s/m", 1.3: "N/m"}


def test_a_derivative_has_the_targets_unit_over_time():
    X = pd.DataFrame({"t": np.linspace(0, 5, 100)})
    y = pd.Series(8 * np.exp(-0.73 * X.t), name="mass")
    model = SymbolicRegressor(
        effort=0.05,
        order_by="t",
        derivative=True,
        units={"t": "h", "mass": "mg"},
        constraints=Constraints(excluded="t"),
    ).fit(X, y)
    assert model.coefficients_["unit"].tolist() == ["1/h"]


def test_a_loop_has_its_bodys_unit_and_reads_its_columns(rng):
    X = pd.DataFrame(rng.normal(size=(150, 6))).add_prefix("v").assign(R=rng.uniform(1, 2, 150))
    y = (X.filter(like="v") ** 2).sum(axis=1).to_numpy() / X.R.to_numpy()
    model = SymbolicRegressor(effort=0.1, vectors={"signal": list(X)[:6]})
    model.set_params(units={"signal": "V", "R": "ohm", "y": "W"}, constraints=PURE_CONSTANTS)
    np.testing.assert_allclose(model.fit(X, y).predict(X), y)
    assert model.coefficients_.empty
    model.set_params(units=None, constraints=Constraints(excluded="v3", sign="positive"))
    for member in front(model.fit(X, y)):
        np.testing.assert_array_equal(member.predict(X), member.predict(X.assign(v3=0.0)))
    with pytest.raises(ValueError, match="'signal' needs one unit"):
        model.set_params(units={"v0": "V", "v1": "mV"}).fit(X, y)


def test_a_direction_cannot_be_dodged_through_a_difference(rng):
    X = pd.DataFrame({"t": np.arange(100.0), "x": rng.uniform(1, 2, 100)})
    y = -X.x.diff().fillna(0).to_numpy()
    constraints = Constraints(increasing="x")
    model = SymbolicRegressor(effort=0.05, order_by="t", constraints=constraints).fit(X, y)
    low, high = (X.assign(x=[*X.x[:-1], last]) for last in (1.2, 1.8))
    assert all(m.predict(high)[-1] >= m.predict(low)[-1] for m in front(model))
