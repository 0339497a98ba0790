"""Description length: the one measure by which a formula is preferred."""

import math

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.fitter import EXACT_LOSS, Fit
from polyfunc.fitting.sample import Sample
from polyfunc.language.canonical import add, terms_of
from polyfunc.language.program import TERM_COST, Column, Number, Parameter, Program, columns_of
from polyfunc.language.rules import Rules
from polyfunc.language.scaling import count_units
from polyfunc.search.plain import PlainTerms
from polyfunc.search.safety import Probes

_ANY_FORMULA = 3.0  # odds of 20 to 1 against there being any formula at all
_ANY_PLAIN_TERM = 2.8  # so that one inside a formula costs no less than any other term would
_DECISIVE = 2.0  # an unsafe formula must divide the loss of the safe ones by this
_DIGITS_REFUND = 1.5  # the part of a parameter's cost that stood in for its digits
_DIMENSION = 3.0  # a constant's dimension is one of about 20 that are likely
_EXACT_UNITS = 3.0  # with measured data, a coefficient of exactly 1 is rare
_ROWS_FOR_NOISE = 2
_ROWS_PER_OUTLIER, _MOST_OUTLIERS = 15, 10
_CURVING, _BENDING = 12.0, 3.0
_NOISY_FIT, _CLOSE_FIT = 0.15, 1e-3  # shares of the spread
_SHORT = 30  # nodes
_SHARE_OF_LOSS_PER_NODE, _SHARE_OF_SPREAD_PER_NODE = 2e-3, 1.5e-4


class Judge:
    """Scores fits on one sample, in nats."""

    def __init__(
        self, columns: list[Column], sample: Sample, rules: Rules, rng: np.random.Generator
    ) -> None:
        self.sample, self.rules = sample, rules
        self.plain_terms = PlainTerms(columns, sample, rules)
        self._probes = Probes(columns, sample, rng)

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
        # Few rows cannot check the model of the noise, so a close fit to them proves less.
        caution = rows / max(freedom - _ROWS_FOR_NOISE, 0.5)
        formula = caution * _structure(program) + sum(digits)
        if self.sample.is_loose(fit.loss):
            formula = min(formula, self._with_plain_terms_together(fit, digits, caution))
            formula += self._cost_of_curving(fit)
        charges = _ANY_FORMULA + self._cost_of_units(program) + self._cost_of_bulk(fit)
        return length + formula + charges + rows / 2 * math.log(self._danger(fit))

    def _danger(self, fit: Fit) -> float:
        """The factor by which its loss is doubted. A law is trusted further than a mere model."""
        program = fit.program
        if not self._probes.is_safe(program):
            return _DECISIVE
        if not self.sample.is_loose(fit.loss) or self._is_linear(program):
            return 1.0
        return min(1 + self._probes.loss_on_new_rows(program) / fit.loss, _DECISIVE)

    def _is_linear(self, program: Program) -> bool:
        terms = (term for term in terms_of(program) if not isinstance(term, Number))
        return all(map(self.plain_terms.is_straight, terms))

    def _with_plain_terms_together(self, fit: Fit, digits: list[float], caution: float) -> float:
        """The length of the formula, if its plain terms are sent as a set."""
        program, plain = fit.start, self.plain_terms.among(fit.start)
        straight = sum(map(self.plain_terms.is_straight, plain))
        loss = fit.loss + self.sample.resolution
        structure = _structure(program) - sum(_structure(term) + TERM_COST for term in plain)
        together = self.plain_terms.length(straight, len(plain) - straight, loss)
        if not self._is_linear(program):
            together = caution * (together + _ANY_PLAIN_TERM * bool(plain))
        sent = {id(term.args[0]) for term in plain}
        leaves = (id(node) for node in program.nodes() if isinstance(node, Parameter))
        others = (length for length, leaf in zip(digits, leaves, strict=True) if leaf not in sent)
        return caution * structure + together + sum(others)

    def _cost_of_curving(self, fit: Fit) -> float:
        """Among rough fits, a curved one that wins narrowly tends to predict worse than a line.

        Bends risk least, unless a product stands in for its columns' straight terms.
        """
        if self._is_linear(fit.start):
            return 0.0
        plain = self.plain_terms
        terms = [term for term in terms_of(fit.start) if not isinstance(term, Number)]
        straight = filter(plain.is_straight, terms)
        paired = {c for columns in map(columns_of, terms) if len(columns) > 1 for c in columns}
        is_anchored = paired <= set(columns_of(add(*straight)))
        cost = _BENDING if is_anchored and all(map(plain.is_plain, terms)) else _CURVING
        return cost * min(fit.loss / self.sample.spread / _NOISY_FIT, 1.0)

    def _cost_of_bulk(self, fit: Fit) -> float:
        """A long table makes trifles significant, so a long model's nodes must also pay."""
        loss, spread = fit.loss, self.sample.spread
        if loss <= _CLOSE_FIT * spread + EXACT_LOSS:
            return 0.0
        owed = min(_SHARE_OF_LOSS_PER_NODE, _SHARE_OF_SPREAD_PER_NODE * spread / loss)
        return len(self.sample) / 2 * owed * max(fit.start.size - _SHORT, 0)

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


def _structure(program: Program) -> float:
    return program.cost - _DIGITS_REFUND * len(program.parameters)
