"""Outer functions that can be undone on the target, which leaves a simpler law inside."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from polyfunc.fitting.sample import Sample
from polyfunc.language import standard
from polyfunc.language.canonical import add, call, negate, power, subtract
from polyfunc.language.program import HALF, MINUS_ONE, ONE, Constant, Program
from polyfunc.settings import settings


class Link(NamedTuple):
    """`y = outer(inner)`: how to get `inner` from `y`, and the slope of `outer` there."""

    name: str
    outer: Callable[[Program], Program]
    inner: Callable[[np.ndarray], np.ndarray]
    slope: Callable[[np.ndarray], np.ndarray]
    one_signed: bool = False

    def sign_for(self, sample: Sample) -> float:
        return -1.0 if self.one_signed and sample.mean < 0 else 1.0

    def undo(self, sample: Sample) -> Sample | None:
        """The rows with `inner` as their target. Those out of its range get no weight."""
        target = self.sign_for(sample) * sample.target
        inner, weights = self.inner(target), self.slope(target) * sample.unit_weights
        usable = np.isfinite(inner * weights) & ((target > 0) | (not self.one_signed))
        if usable.mean() < settings.starts.in_range:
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


IDENTITY = Link("identity", lambda u: u, np.positive, np.ones_like)
EXPONENTIAL = Link("exponential", lambda u: call(standard.exp, u), np.log, np.abs, True)
ROOT = Link("root", lambda u: power(u, HALF), np.square, lambda y: 1 / (y + y.std() / 4), True)
# Those that are common enough for a local search of their own, besides the exponential.
LINKS = (
    ROOT,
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
LOGARITHM = Link("logarithm", lambda u: call(standard.log, u), np.exp, lambda y: np.exp(-y))
ARCSINE = Link(
    "arcsine", lambda u: call(standard.asin, u), np.sin, lambda y: (np.pi**2 / 4 - y**2) ** 0.5
)
ARCCOSINE = Link(
    "arccosine", lambda u: call(standard.acos, u), np.cos, lambda y: (y * (np.pi - y)) ** 0.5
)
