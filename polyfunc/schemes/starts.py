"""Direct starts: whole formulas that linear regression finds once an outer function is undone."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from polyfunc.fitting.sample import Sample
from polyfunc.fitting.screen import ANYTHING, Screen
from polyfunc.language import standard
from polyfunc.language.canonical import call, multiply, power
from polyfunc.language.program import ONE, SUMS, Column, Constant, Parameter, Program, bits
from polyfunc.schemes import links
from polyfunc.schemes.pursuit import pursue
from polyfunc.schemes.scheme import Derived, Inputs
from polyfunc.settings import settings

_CLEARLY_POSITIVE = 0.1
_LOGS, _WAVES = SUMS | bits(standard.log), SUMS | bits(standard.sin, standard.cos)


class Start(NamedTuple):
    """A sparse sum, or a ratio of two, inside a link.

    Attributes:
        uses: The operations that its terms may have. Laws tend to keep to one kind of function,
            and in a mixed bank imitations crowd it out.
        has_logs: Whether it begins with the columns' logarithms, which make a power law.
    """

    name: str
    uses: int
    link: links.Link = links.IDENTITY
    is_ratio: bool = False
    has_logs: bool = False


RATIONAL_STARTS = (
    Start("polynomial", SUMS),
    Start("rational", SUMS, is_ratio=True),
    Start("sum of programs", ANYTHING),
)
COMPOSED_STARTS = (
    Start("exponential", _LOGS, links.EXPONENTIAL, has_logs=True),
    Start("sum of exponentials", bits(standard.exp)),
    Start("sum of waves", _WAVES),
    Start("ratio of waves", _WAVES, is_ratio=True),
    Start("root of a sum", _WAVES | _LOGS, links.ROOT),
    Start("inverse root of a sum", _WAVES | _LOGS, links.INVERSE_ROOT),
    Start("logistic of a sum", _WAVES | _LOGS, links.LOGISTIC),
    Start("saturation of a sum", _WAVES | _LOGS, links.SATURATION),
    Start("logarithm of a sum", _WAVES | _LOGS, links.LOGARITHM),
    Start("arcsine of a sum", _WAVES | _LOGS, links.ARCSINE),
    Start("exponential of a ratio", SUMS, links.EXPONENTIAL, is_ratio=True),
)


def pursued(
    starts: Iterable[Start], inputs: Inputs, sample: Sample, screen: Screen
) -> Iterator[list[Derived]]:
    """For each start, its best formula with each number of terms."""
    logs = [call(standard.log, column) for column in inputs.numbers if column.positive]
    for name, uses, link, is_ratio, has_logs in starts:
        found: list[Program] = []
        if name not in settings.off.moves and (rows := link.undo(sample)):
            offered = [ONE, *logs[:12]] if has_logs else []
            found = pursue(screen, rows.columns, rows.target, rows.weights, offered, is_ratio, uses)
        sign = Constant(link.sign_for(sample))
        yield [Derived(name, multiply(sign, link.outer(inner))) for inner in found]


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
        product = multiply(
            *map(_raised, inputs.numbers, values, exponents[1:].tolist(), strict=True)
        )
        starts.append(
            Derived("power law", multiply(Parameter(float(np.exp(exponents[0]))), product))
        )
    return starts


def _raised(column: Column, values: np.ndarray, exponent: float) -> Program:
    """Zero has positive powers, and a negative number only whole ones."""
    can_vary = column.positive or (values.min() >= 0 and exponent > _CLEARLY_POSITIVE)
    return power(column, Parameter(exponent) if can_vary else Constant(round(exponent)))
