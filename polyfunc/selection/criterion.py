"""The one measure by which a formula and its likelihood are preferred to another pair."""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg

from polyfunc.fitting.evaluation import evaluate_all
from polyfunc.fitting.fitter import EXACT_LOSS
from polyfunc.fitting.sample import Sample
from polyfunc.language.canonical import is_call
from polyfunc.language.loops import Loop
from polyfunc.language.program import Column, Number, Program
from polyfunc.language.rules import Rules
from polyfunc.language.standard import choose
from polyfunc.model.candidate import Form
from polyfunc.model.fit import Fitted
from polyfunc.model.losses import LEAST_SQUARES, NoisePrior
from polyfunc.selection.discounting import hides_signal
from polyfunc.selection.prior import cost_of_behavior, form_cost
from polyfunc.selection.safety import Probes, ProbeSampler
from polyfunc.settings import settings
from polyfunc.stats.constants import Constants


class Length(NamedTuple):
    """A description length in nats, item by item. Less is better.

    Attributes:
        fit: The negative log-likelihood.
        constants: What it takes to send the constants, as precisely as the noise warrants.
        form: The prior cost of the formula's form, and of the kind of noise.
        policy: Charges for being long or unsafe. They alone are not evidence.
    """

    fit: float
    constants: float
    form: float
    policy: float = 0.0

    @property
    def evidence(self) -> float:
        """The negative logarithm of the posterior probability, but for a constant."""
        return self.fit + self.constants + self.form

    @property
    def total(self) -> float:
        return self.evidence + self.policy


class Criterion:
    """Scores fits on one sample, by Laplace's approximation of their evidence."""

    def __init__(
        self,
        columns: list[Column],
        sample: Sample,
        rules: Rules,
        rng: np.random.Generator,
        noise: NoisePrior = LEAST_SQUARES,
    ) -> None:
        self.columns, self.sample, self.rules, self.noise = columns, sample, rules, noise
        low, high = sample.target.min(), sample.target.max()
        least, most = noise.first.domain
        rows = ProbeSampler(columns, sample, rng).between()
        self._probes = Probes(rows.columns, max(2 * low - high, least), min(2 * high - low, most))

    def length(self, fitted: Fitted, form: Form | None = None) -> Length:
        program, likelihood, predicted = fitted
        fit = -likelihood.log_likelihood(self.sample, predicted)
        constants, noise = self._cost_of_constants(fitted), self.noise.cost(likelihood)
        if isinstance(program, Number):
            return Length(fit, constants, noise)
        own = form.cost if form else form_cost(program, self.rules, self.sample)
        own += cost_of_behavior(program, self.sample)
        own += settings.prior.indefinite * (
            likelihood.link == "log" and not (form or program.positive)
        )
        return Length(fit, constants, noise + own, self._policy(fitted, form))

    def accepts(self, fitted: Fitted) -> bool:
        """Unless the user chose it, a likelihood may discount only what is truly noise."""
        return not (self.noise.is_open and hides_signal(fitted, self.sample, self.columns))

    def _cost_of_constants(self, fitted: Fitted) -> float:
        """The Occam factor: how much narrower the rows make the constants than their prior is."""
        program, likelihood, predicted = fitted
        rows, constants = likelihood.working(self.sample, predicted), Constants(program)
        freedom = int(np.count_nonzero(rows.weights)) - len(constants)
        slopes = constants.slopes(constants.values, rows.columns, rows.unit_weights)
        influences = likelihood.whitened(rows, slopes * constants.values[:, None])
        if not (np.isfinite(influences).all() and (freedom > 0 or isinstance(program, Number))):
            return math.inf
        if likelihood.has_known_scale:
            variance, of_scale = np.float64(rows.unit) ** -2, 0.0
        else:
            residuals = likelihood.whitened(rows, rows.residuals(predicted))
            variance = (residuals @ residuals + rows.resolution + EXACT_LOSS) / max(freedom, 1)
            of_scale = math.log(max(freedom, 1)) / 2
        hidden = _single_cases(program, rows) * math.log1p(rows.spread / variance) / 2
        return _digits(influences, rows, variance) + hidden + of_scale

    def _policy(self, fitted: Fitted, form: Form | None) -> float:
        """A long table makes trifles significant, so a long formula's nodes must also pay."""
        program, likelihood, predicted = fitted
        policy, share = settings.policy, 0.0
        if program.size > policy.short and not (form and form.name):
            left = likelihood.unexplained(self.sample, predicted)
            if left > policy.close_fit:
                share += price_of_node(left) * (program.size - policy.short)
        if not self._probes.admit(program):
            share += math.log(policy.danger)
        return len(self.sample) / 2 * share


def _digits(influences: np.ndarray, rows: Sample, variance: float) -> float:
    """The nats that constants take, given each one's value times its column of the Jacobian.

    By one prior, a constant may as well be twice as large. By another, Zellner's, its effect is as
    large as the target's variation, which holds wherever a column such as a year has its zero. The
    better is taken, and tempered by Schwarz's, since both are too wide for precise rows.
    """
    count, prior = len(influences), settings.prior
    if not count:
        return 0.0
    digits = np.log1p(linalg.svdvals(influences, check_finite=False) ** 2 / variance).sum() / 2
    of_level, of_effect = np.log1p(np.array([1, rows.spread]) / variance) / 2
    digits = min(digits, of_level + (count - 1) * of_effect + count * prior.plain_effects)
    schwarz = count * math.log(len(rows)) / 2
    return float(digits + prior.schwarz * (schwarz - digits)) + count / 2


def _single_cases(program: Program, rows: Sample) -> int:
    """Its conditions that single out one row. Each hides a constant, however simple it looks."""
    conditions = [node.args[0] for node in program.nodes() if is_call(node, choose)]
    if not conditions or any(isinstance(node, Loop) for node in program.nodes()):
        return 0
    counts = evaluate_all(conditions, rows.columns).sum(axis=1)
    return int(np.isin(counts, (1, len(rows) - 1)).sum())


def price_of_node(unexplained: float) -> float:
    """The share of the loss that a node must remove to be worth reading."""
    return min(settings.policy.loss_per_node, settings.policy.spread_per_node / unexplained)
