"""Direct starts: undo an outer function on the target, and find a sparse sum inside it."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from polyfunc.fitting.sample import Sample
from polyfunc.fitting.screen import ANYTHING, Screen
from polyfunc.language import standard
from polyfunc.language.canonical import add, call, multiply, negate, power, subtract
from polyfunc.language.program import (
    HALF,
    MINUS_ONE,
    ONE,
    SUMS,
    Column,
    Constant,
    Parameter,
    Program,
    bits,
)
from polyfunc.schemes.pursuit import pursue
from polyfunc.schemes.scheme import Derived, Inputs

_LEAST_SHARE = 0.7  # of the rows must be in a link's range; noise may push the others out
_CLEARLY_POSITIVE = 0.1


class Link(NamedTuple):
    """`y = outer(inner)`: how to get `inner` from `y`, and the slope of `outer` there."""

    name: str
    outer: Callable[[Program], Program]
    inner: Callable[[np.ndarray], np.ndarray]
    slope: Callable[[np.ndarray], np.ndarray]
    one_signed: bool = False
    holds_ratios: bool = False  # a ratio inside it is not just another ratio

    def sign_for(self, sample: Sample) -> float:
        return -1.0 if self.one_signed and sample.mean < 0 else 1.0

    def undo(self, sample: Sample) -> Sample | None:
        """The rows with `inner` as their target. Those out of its range get no weight."""
        target = self.sign_for(sample) * sample.target
        inner, weights = self.inner(target), self.slope(target) * sample.unit_weights
        usable = np.isfinite(inner * weights) & ((target > 0) | (not self.one_signed))
        if usable.mean() < _LEAST_SHARE:
            return None
        return Sample(sample.columns, np.where(usable, inner, 0.0), np.where(usable, weights, 0.0))

    def linearized(self, working: Sample, values: np.ndarray) -> Sample:
        """A likelihood's working rows as those of a rising `inner`, near these values of `y`."""
        slopes = self.slope(values)
        target = self.inner(values) + (working.target - values) / slopes
        usable = np.isfinite(target * slopes)
        return Sample(working.columns, target, working.weights * slopes).take(
            np.flatnonzero(usable)
        )


def _logistic(inner: Program) -> Program:
    return power(add(ONE, call(standard.exp, inner)), MINUS_ONE)


def _saturation(inner: Program) -> Program:
    return subtract(ONE, call(standard.exp, inner))


IDENTITY = Link("sum of programs", lambda u: u, np.positive, np.ones_like)
EXPONENTIAL = Link("exponential", lambda u: call(standard.exp, u), np.log, np.abs, True)
LINKS = (
    Link("root", lambda u: power(u, HALF), np.square, lambda y: 1 / (y + y.std() / 4), True, True),
    Link("reciprocal", lambda u: power(u, MINUS_ONE), np.reciprocal, np.square),
    Link(
        "inverse root", lambda u: power(u, Constant(-0.5)), lambda y: y**-2.0, lambda y: y**3, True
    ),
    Link("square", lambda u: power(u, Constant(2)), np.sqrt, np.sqrt, True),
    Link("logistic", _logistic, lambda y: np.log(1 / y - 1), lambda y: y * (1 - y)),
    Link("saturation", _saturation, lambda y: np.log1p(-y), lambda y: 1 - y),
)
# By the names that generalized linear models give them.
GENERALIZED_LINKS = {
    "log": EXPONENTIAL,
    "logit": Link("logit", lambda u: _logistic(negate(u)), special.logit, lambda y: y * (1 - y)),
}
_RARE_LINKS = (
    Link("logarithm", lambda u: call(standard.log, u), np.exp, lambda y: np.exp(-y)),
    Link(
        "arcsine",
        lambda u: call(standard.asin, u),
        np.sin,
        lambda y: (np.pi**2 / 4 - y**2) ** 0.5,
        holds_ratios=True,
    ),
    Link(
        "arccosine",
        lambda u: call(standard.acos, u),
        np.cos,
        lambda y: (y * (np.pi - y)) ** 0.5,
        holds_ratios=True,
    ),
)


def power_law(inputs: Inputs, sample: Sample) -> list[Derived]:
    """A product of powers of all the columns, from a regression of logarithms."""
    if not inputs.numbers:
        return []
    values = sample.columns[[column.index for column in inputs.numbers]]
    logarithms = np.log(np.abs(values))
    design = np.vstack([np.ones(len(sample)), logarithms]).T
    target = np.log(np.abs(sample.target))
    usable = np.isfinite(design).all(axis=1) & np.isfinite(target)
    if usable.sum() <= design.shape[1]:
        return []
    starts = []
    # Weighting by the target suits additive noise, and no weighting suits a wide range.
    for weights in (np.abs(sample.target * sample.unit_weights)[usable], np.ones(usable.sum())):
        exponents = np.linalg.lstsq(design[usable] * weights[:, None], target[usable] * weights)[0]
        product = multiply(*map(_raised, inputs.numbers, values, exponents[1:].tolist()))
        starts.append(
            Derived("power law", multiply(Parameter(float(np.exp(exponents[0]))), product))
        )
    return starts


def _raised(column: Column, values: np.ndarray, exponent: float) -> Program:
    """Zero has positive powers, and a negative number only whole ones."""
    can_vary = column.positive or (values.min() >= 0 and exponent > _CLEARLY_POSITIVE)
    return power(column, Parameter(exponent) if can_vary else Constant(round(exponent)))


def linked(inputs: Inputs, sample: Sample, screen: Screen) -> Iterator[list[Derived]]:
    """Laws tend to keep to one kind of function, and in a mixed bank imitations crowd it out."""

    def inside(
        link: Link, uses: int, offered: Sequence[Program] = (), rational: bool = False
    ) -> list[Derived]:
        if not (rows := link.undo(sample)):
            return []
        found = pursue(screen, rows.columns, rows.target, rows.weights, offered, rational, uses)
        sign = Constant(link.sign_for(sample))
        return [Derived(link.name, multiply(sign, link.outer(p))) for p in found]

    logarithms = [call(standard.log, column) for column in inputs.numbers if column.positive]
    power_product, waves = [ONE, *logarithms[:12]], SUMS | bits(standard.sin, standard.cos)
    yield inside(EXPONENTIAL, SUMS | bits(standard.log), power_product)
    yield inside(IDENTITY, bits(standard.exp))
    yield inside(IDENTITY, waves)
    yield inside(IDENTITY, waves, rational=True)
    for link in LINKS + _RARE_LINKS:
        yield inside(link, waves | bits(standard.log))
    yield inside(EXPONENTIAL, ANYTHING, power_product)
    for link in (EXPONENTIAL, *(link for link in LINKS + _RARE_LINKS if link.holds_ratios)):
        yield inside(link, SUMS if link.one_signed else waves, rational=True)
    yield inside(IDENTITY, SUMS | bits(standard.log, standard.tanh), rational=True)
