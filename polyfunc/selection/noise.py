"""Which likelihoods a formula's residuals speak for."""

import math

from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.model.fit import Fitted, maximize
from polyfunc.model.likelihood import Likelihood
from polyfunc.model.losses import NoisePrior
from polyfunc.selection.criterion import Criterion
from polyfunc.settings import settings
from polyfunc.stats.bounds import UNBOUNDED, Bounds
from polyfunc.stats.constants import Constants

_ROUNDS = 2  # heavy tails are often the way to a fit that shows a few stray rows


def lengths_of_residuals(
    fitted: Fitted, sample: Sample, noise: NoisePrior
) -> dict[Likelihood, float]:
    """The cost and the negative log-likelihood of each kind of noise about the same values."""
    predicted, constants, lengths = fitted.predicted, len(Constants(fitted.program)), {}
    for kind in noise.costs:
        if kind.supports(sample, predicted).all():
            likelihood = kind.fitted(sample, predicted, constants)
            length = noise.cost(likelihood) - likelihood.log_likelihood(sample, predicted)
            lengths[likelihood] = length if math.isfinite(length) else math.inf
    return lengths


def alternatives(fitted: Fitted, sample: Sample, noise: NoisePrior) -> list[Likelihood]:
    """Those worth a refit: the likeliest, and the likeliest that gives the mean."""
    lengths = lengths_of_residuals(fitted, sample, noise)
    ranked = sorted(lengths, key=lengths.__getitem__)
    plain = [likelihood for likelihood in ranked if likelihood.gives_mean]
    runners_up = [
        r for r in ranked[1:2] if lengths[r] < lengths[ranked[0]] + settings.noise.gain_of_a_refit
    ]
    chosen = dict.fromkeys(ranked[:1] + runners_up + plain[:1])
    return [likelihood for likelihood in chosen if likelihood.kind != fitted.likelihood.kind]


def with_best_noise(fitted: Fitted, criterion: Criterion, bounds: Bounds = UNBOUNDED) -> Fitted:
    """One formula, fitted under the likelihood that the criterion prefers."""
    sample, fits, latest = criterion.sample, [fitted], [fitted]
    for _ in range(_ROUNDS if len(criterion.noise.costs) > 1 else 0):
        latest = [
            refit
            for fit in latest
            for likelihood in alternatives(fit, sample, criterion.noise)
            if (refit := maximize(fit.program, sample, likelihood, Fitter(), bounds=bounds))
        ]
        fits += latest
    accepted = list(filter(criterion.accepts, fits)) or [fitted]
    return min(accepted, key=lambda fit: criterion.length(fit).evidence)
