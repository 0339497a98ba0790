"""The terms that are screened: products of columns, alone or times a response curve.

The curves are those that rate laws use in every science. In a formula `x` is a column, and the
constants start on a grid: `K` at values of `x`, `k` at rates, `m` at places, and `p` at exponents.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, combinations_with_replacement, islice, product
from typing import NamedTuple

import numpy as np

from polyfunc.dynamics.prior import TermPrior
from polyfunc.language import standard
from polyfunc.language.canonical import add, call, divide, indicator, multiply, power, subtract
from polyfunc.language.parser import canonical_form, parse
from polyfunc.language.program import ONE, Column, Constant, Parameter, Program, with_leaves
from polyfunc.language.rules import Rules
from polyfunc.language.types import Type
from polyfunc.schemes.calls import conditions, is_angle
from polyfunc.schemes.custom import Custom
from polyfunc.schemes.scheme import Inputs
from polyfunc.settings import settings


class Response(NamedTuple):
    """A curve of one column, and the highest degree of the products that it multiplies."""

    formula: str
    degree: int
    needs: str = ""  # that the column is "positive", "signed" or an "angle"


RESPONSES = (
    Response("1/(K + x)", 2, "positive"),  # saturation (Michaelis-Menten, Monod, Holling II)
    Response("1/(K**2 + x**2)", 2),  # cooperation and inhibition (Holling III)
    Response("1/(K**p + x**p)", 0, "positive"),  # Hill's curve, with a constant term
    Response("1/(1 + exp(k*(x - m)))", 0),  # a firing rate
    Response("exp(k*x)", 1),
    Response("log(x)", 1, "positive"),
    Response("sqrt(x)", 1, "positive"),
    Response("x**p", 1, "positive"),
    Response("1/x", 2, "positive"),
    Response("1/x**2", 0, "positive"),
    Response("abs(x)", 1, "signed"),  # drag
    Response("tanh(x/K)", 0, "signed"),
    Response("sin(x)", 1, "angle"),
    Response("cos(x)", 1, "angle"),
)
_DEGREE = 3
_HIGHER_POWERS = (4, 5)
_X = Column(0, "x", positive=True)


@dataclass(frozen=True)
class Library:
    """Terms without their coefficients.

    Attributes:
        families: 0 for a product of columns, and else a number for each curve of each column.
        multipliers: The products by which a curve that a system has found may be multiplied.
    """

    bodies: list[Program]
    costs: np.ndarray
    families: np.ndarray
    multipliers: list[Program]
    admits: Callable[[Program], bool]

    @classmethod
    def of(cls, inputs: Inputs, time: Column, prior: TermPrior, rules: Rules) -> Library:
        """The cheapest terms that the rules admit."""
        most, numbers = settings.terms.library, inputs.numbers
        products = [list(islice(_products(numbers, degree), most)) for degree in range(_DEGREE + 1)]
        plain = [term for each in products for term in each]
        plain += [power(column, Constant(k)) for column in numbers for k in _HIGHER_POWERS]
        families = dict.fromkeys(plain, 0)
        curves = list(_curves(inputs))
        for family, (members, degree) in enumerate(curves, 1):
            factors = [factor for each in products[: degree + 1] for factor in each]
            terms = (multiply(factor, curve) for factor in factors for curve in members)
            families = dict.fromkeys(islice(terms, 4 * most // len(curves) + 1), family) | families

        def admits(body: Program) -> bool:
            return rules.admits_part(multiply(Parameter(1.0), body))

        bodies = sorted(filter(admits, families), key=prior.body_cost)[:most]
        bodies += filter(admits, [time])
        return cls(
            bodies,
            np.array([prior.body_cost(body) for body in bodies]),
            np.array([families.get(body, len(curves) + 1) for body in bodies]),
            [term for each in products[:3] for term in each][: settings.terms.multipliers],
            admits,
        )


def forcing(time: Column, frequency: float, phase: float) -> Program:
    return call(standard.sin, add(multiply(Parameter(frequency), time), Parameter(phase)))


def _products(columns: Sequence[Column], degree: int) -> Iterator[Program]:
    return (multiply(ONE, *each) for each in combinations_with_replacement(columns, degree))


def _curves(inputs: Inputs) -> Iterator[tuple[list[Program], int]]:
    """Each family's members, and the degree of what they multiply."""
    numbers = inputs.numbers[: settings.terms.curved_columns]
    for (formula, degree, needs), column in product(RESPONSES, numbers):
        values = inputs.rows[column.index]
        is_signed = values.min() < -0.05 * values.max()
        suits = {"positive": not is_signed, "signed": is_signed, "angle": is_angle(values)}
        if suits.get(needs, True) and np.ptp(values):
            yield list(_started(formula, column, values, 3 + 6 // len(numbers) ** 2)), degree

    angles = [column for column in numbers if is_angle(inputs.rows[column.index])]
    functions = standard.sin, standard.cos
    waves = [call(function, angle) for angle in angles for function in functions]
    yield [call(f, subtract(a, b)) for a, b in combinations(angles, 2) for f in functions], 0
    yield [multiply(a, b) for a, b in combinations_with_replacement(waves, 2)], 0
    yield [divide(wave, by) for wave, by in product(waves, numbers) if by != wave.args[0]], 0
    for column in inputs.columns:
        if column.type is not Type.NUMBER:
            yield list(map(indicator, conditions(column, inputs))), 1
    yield list(Custom().ingredients(inputs, settings.terms.library // 8)), 1


@cache
def _parsed(formula: str) -> Program:
    return parse(formula, [_X])


def _started(formula: str, column: Column, values: np.ndarray, count: int) -> Iterator[Program]:
    typical, spread = float(np.sqrt(np.mean(values**2))), float(values.std())
    grids = {
        "K": typical * np.geomspace(0.1, 2.0, count),
        "k": np.array([-2.0, -0.5, 0.7, -0.15, -6.0][: max(count - 4, 3)]) / spread,
        "m": np.quantile(values, (0.2, 0.8)),
        "p": np.array([3.9 if "K" in formula else 1.3]),
    }
    curve = _parsed(formula)
    names = list(dict.fromkeys(str(n.name) for n in curve.nodes() if isinstance(n, Parameter)))
    for chosen in product(*(grids[name].tolist() for name in names)):
        yield _placed(curve, column, dict(zip(names, chosen, strict=True)))


def _placed(curve: Program, column: Column, start: dict[str, float]) -> Program:
    def place(leaf: Program) -> Program:
        if isinstance(leaf, Parameter):
            return Parameter(start[str(leaf.name)])
        return column if isinstance(leaf, Column) else leaf

    return canonical_form(with_leaves(curve, place))
