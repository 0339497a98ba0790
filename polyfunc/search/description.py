"""Description length: the one measure by which a formula is preferred. It needs no tuning."""

import math

import numpy as np

from polyfunc.fitting.evaluation import evaluate, trace
from polyfunc.fitting.fitter import EXACT_LOSS, Fit
from polyfunc.fitting.sample import Sample
from polyfunc.language import standard
from polyfunc.language.canonical import is_call, terms_of
from polyfunc.language.program import Column, Number, Parameter, Power, Program
from polyfunc.language.rules import Rules
from polyfunc.language.scaling import count_units
from polyfunc.language.types import Type

_ANY_FORMULA = 3.0  # odds of 20 to 1 against there being any formula at all
_DECISIVE = 2.0  # an unsafe formula must divide the loss of the safe ones by this
_DIGITS_REFUND = 1.5  # the part of a parameter's cost that stood in for its digits
_DIMENSION = 3.0  # a constant's dimension is one of about 20 that are likely
_EXACT_UNITS = 3.0  # with measured data, a coefficient of exactly 1 is rare
_ROWS_FOR_NOISE = 2
_ROWS_PER_OUTLIER, _MOST_OUTLIERS = 15, 10
_PROBES = 512


class Judge:
    """Scores fits on one sample, in nats."""

    def __init__(
        self, columns: list[Column], sample: Sample, rules: Rules, rng: np.random.Generator
    ) -> None:
        self.sample, self.rules = sample, rules
        self._probes = _probe_rows(columns, sample, rng)
        low, high = sample.target.min(), sample.target.max()
        self._plausible = low - (high - low), high + (high - low)

    def description_length(self, fit: Fit) -> float:
        """What it takes to send the program, its constants, and then the residuals.

        A constant is sent only as precisely as the noise warrants.
        """
        rows, program = len(self.sample), fit.start
        freedom = rows - len(fit.values)
        is_constant = isinstance(program, Number)
        if fit.loss == math.inf or (freedom < 1 and not is_constant):
            return math.inf
        variance = (fit.loss + self.sample.resolution + EXACT_LOSS) / max(freedom, 1)
        digits = sum(math.log1p(influence**2 / variance) / 2 for influence in fit.influences)
        length = rows / 2 * math.log(variance) + digits - self._saved_on_outliers(fit)
        if is_constant:
            return length
        danger = 0.0 if self.is_safe(fit.program) else rows / 2 * math.log(_DECISIVE)
        # Few rows cannot check the model of the noise, so a close fit to them proves less.
        caution = rows / max(freedom - _ROWS_FOR_NOISE, 0.5)
        structure = program.cost - _DIGITS_REFUND * len(fit.values)
        return length + caution * structure + self._cost_of_units(program) + _ANY_FORMULA + danger

    def _saved_on_outliers(self, fit: Fit) -> float:
        """What sending a few gross residuals apart saves. It denies a formula credit for them."""
        sample, rows = self.sample, len(self.sample)
        most = min(rows // _ROWS_PER_OUTLIER, _MOST_OUTLIERS)
        if not most or fit.loss < 100 * EXACT_LOSS:
            return 0.0
        errors = sample.target - evaluate(fit.program, sample.columns)
        if isinstance(terms_of(fit.start)[0], Parameter):  # the outliers have pulled it, too
            errors -= np.median(errors)
        squares = np.sort((sample.unit_weights * errors) ** 2)
        counts = np.arange(1, most + 1)
        floor = sample.resolution + EXACT_LOSS
        variances = (squares.cumsum()[-1 - counts] + floor) / (rows - counts)
        apart = np.log(squares[-counts] + floor / rows).cumsum() / 2
        lengths = (rows - counts) / 2 * np.log(variances) + apart + counts * (math.log(rows) + 3)
        return max(rows / 2 * math.log((fit.loss + floor) / rows) - float(lengths.min()), 0.0)

    def _cost_of_units(self, program: Program) -> float:
        """Of naming its constants' dimensions or, with no units given, of needing none."""
        if dimensions := self.rules.dimensions:
            carried = dimensions.of_constants(program)
            return _DIMENSION * sum(bool(unit.dimension) for unit in carried)
        units = count_units(program)
        return _EXACT_UNITS + units if units else 0.0

    def is_safe(self, program: Program) -> bool:
        """Whether it is defined, tame and free of poles between and around the rows."""
        values, _ = trace(program, self._probes, np.ones(self._probes.shape[1]))
        low, high = self._plausible
        is_tame = low <= values[-1].min() <= values[-1].max() <= high
        return bool(is_tame) and not has_pole(program, values)


def has_pole(program: Program, values: np.ndarray) -> bool:
    """Whether a divisor changes its sign among the points at which the program was traced."""
    for position, node in enumerate(program.nodes()):
        if isinstance(node, Power) and values[position - 1].min() < 0:
            base = values[position - 1 - node.exponent.size]
        elif is_call(node, standard.tan):
            base = np.cos(values[position - 1])
        else:
            continue
        if base.min() < 0 < base.max():
            return True
    return False


def _probe_rows(columns: list[Column], sample: Sample, rng: np.random.Generator) -> np.ndarray:
    """Rows on the lines through pairs of real rows, within each column's range."""
    here, there = sample.columns[:, rng.integers(len(sample), size=(2, _PROBES))].swapaxes(0, 1)
    probes = here.copy(order="C")
    share = rng.uniform(-0.25, 0.75, _PROBES)
    for column in columns:
        values = sample.columns[column.index]
        if column.type is Type.NUMBER:
            moved = here[column.index] + share * (there[column.index] - here[column.index])
            probes[column.index] = moved.clip(values.min(), values.max())
    return probes
