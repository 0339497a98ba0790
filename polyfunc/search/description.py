"""Description length: the measure by which one law is preferred to another."""

import math
from copy import copy

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.fitter import EXACT_LOSS, Fit
from polyfunc.fitting.sample import Sample
from polyfunc.language.canonical import terms_of
from polyfunc.language.program import Column, Number, Parameter, Program
from polyfunc.language.rules import Rules
from polyfunc.language.scaling import count_units
from polyfunc.search.safety import Forger, Probes

DECISIVE = 2.0  # an unsafe formula must divide the loss of the safe ones by this
SHORT = 30  # nodes

_ANY_FORMULA = 3.0  # odds of 20 to 1 against there being any formula at all
_DIGITS_REFUND = 1.5  # the part of a parameter's cost that stood in for its digits
_DIMENSION = 3.0  # a constant's dimension is one of about 20 that are likely
_EXACT_UNITS = 3.0  # with measured data, a coefficient of exactly 1 is rare
_ROWS_FOR_NOISE = 2
_ROWS_PER_OUTLIER, _MOST_OUTLIERS = 15, 10
_CLOSE_FIT = 1e-3  # of the spread
_SHARE_OF_LOSS_PER_NODE, _SHARE_OF_SPREAD_PER_NODE = 8e-3, 3.5e-4


class Judge:
    """Scores fits on one sample, in nats."""

    def __init__(
        self, columns: list[Column], sample: Sample, rules: Rules, rng: np.random.Generator
    ) -> None:
        self.sample, self.rules = sample, rules
        low, high = sample.target.min(), sample.target.max()
        rows = Forger(columns, sample, rng).between()
        self._probes = Probes(rows.columns, 2 * low - high, 2 * high - low)

    def relative_to(self, sizes: np.ndarray) -> "Judge":
        """A judge of errors that are in proportion to these."""
        judge = copy(self)
        judge.sample = self.sample.relative_to(sizes)
        return judge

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
        digits = [math.log1p(influence**2 / variance) / 2 for influence in fit.influences]
        length = rows / 2 * math.log(variance) - self._saved_on_outliers(fit)
        if is_constant:
            return length + sum(digits)
        formula = caution(rows, len(fit.values)) * structure(program) + sum(digits)
        charges = _ANY_FORMULA + self._cost_of_units(program) + self._cost_of_bulk(fit)
        danger = 0.0 if self._probes.admit(fit.program) else rows / 2 * math.log(DECISIVE)
        return length + formula + charges + danger

    def _cost_of_bulk(self, fit: Fit) -> float:
        """A long table makes trifles significant, so a long formula's nodes must also pay."""
        sample, nodes = self.sample, max(fit.start.size - SHORT, 0)
        if fit.loss <= _CLOSE_FIT * sample.spread + EXACT_LOSS:
            return 0.0
        return len(sample) / 2 * price_of_node(fit.loss, sample) * nodes

    def _saved_on_outliers(self, fit: Fit) -> float:
        if fit.loss < 100 * EXACT_LOSS:
            return 0.0
        errors = self.sample.target - evaluate(fit.program, self.sample.columns)
        has_intercept = isinstance(terms_of(fit.start)[0], Parameter)  # which outliers have pulled
        centre = np.median(errors) if has_intercept else 0.0
        return saved_on_outliers(errors - centre, fit.loss, self.sample)

    def _cost_of_units(self, program: Program) -> float:
        """Of naming its constants' dimensions or, with no units given, of needing none."""
        if dimensions := self.rules.dimensions:
            carried = dimensions.of_constants(program)
            return _DIMENSION * sum(bool(unit.dimension) for unit in carried)
        units = count_units(program)
        return _EXACT_UNITS + units if units else 0.0


def saved_on_outliers(errors: np.ndarray, loss: float, sample: Sample) -> float:
    """What sending a few gross errors apart saves. It denies a formula credit for them."""
    rows = len(sample)
    most = min(rows // _ROWS_PER_OUTLIER, _MOST_OUTLIERS)
    if not most:
        return 0.0
    squares = np.sort((sample.unit_weights * errors) ** 2)
    counts = np.arange(1, most + 1)
    floor = sample.resolution + EXACT_LOSS
    variances = (squares.cumsum()[-1 - counts] + floor) / (rows - counts)
    apart = np.log(squares[-counts] + floor / rows).cumsum() / 2
    lengths = (rows - counts) / 2 * np.log(variances) + apart + counts * (math.log(rows) + 3)
    return max(rows / 2 * math.log((loss + floor) / rows) - float(lengths.min()), 0.0)


def structure(program: Program) -> float:
    """The length of its form, without its constants' digits."""
    return program.cost - _DIGITS_REFUND * len(program.parameters)


def caution(rows: int, constants: int) -> float:
    """Few rows cannot check the model of the noise, so a close fit to them proves less."""
    return rows / max(rows - constants - _ROWS_FOR_NOISE, 0.5)


def price_of_node(loss: float, sample: Sample) -> float:
    """The share of such a loss that a node must remove to be worth reading."""
    return min(_SHARE_OF_LOSS_PER_NODE, _SHARE_OF_SPREAD_PER_NODE * sample.spread / loss)
