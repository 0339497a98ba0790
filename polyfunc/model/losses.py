"""The likelihoods that each value of `loss` lets a fit choose among, and the odds of each."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from polyfunc.fitting.sample import Sample
from polyfunc.model.correlated import Autocorrelated, Correlated, Correlations, Understated
from polyfunc.model.custom import Custom, Loss, checked_loss
from polyfunc.model.errors import Contaminated, Student
from polyfunc.model.families import Binomial, Gamma, NegativeBinomial, Poisson, is_whole
from polyfunc.model.likelihood import Likelihood
from polyfunc.model.measurement import Even, Growing, Known, Relative
from polyfunc.settings import settings

LOSSES = ("auto", "squared", "robust", "relative", "poisson", "binomial", "gamma")

# What a target must be like under each loss that does not take every number.
_DOMAINS: dict[str, tuple[str, Callable[[np.ndarray], bool]]] = {
    "relative": ("all above zero, or all below", lambda y: y.min() > 0 or y.max() < 0),
    "poisson": ("never negative, and not all zero", lambda y: y.min() >= 0 and y.max() > 0),
    "binomial": (
        "a share between 0 and 1, with the trials as sample_weight",
        lambda y: y.min() >= 0 and y.max() <= 1,
    ),
    "gamma": ("all above zero", lambda y: y.min() > 0),
}


class NoisePrior(NamedTuple):
    """The likelihoods on offer.

    Attributes:
        costs: What choosing each costs, in nats. The first is where a fit begins.
        is_open: Whether the user left the choice open, and so expects the target's mean.
    """

    costs: dict[Likelihood, float]
    is_open: bool = False

    @property
    def first(self) -> Likelihood:
        return next(iter(self.costs))

    @property
    def with_strays(self) -> Likelihood | None:
        """The first that allows for stray rows, if any does."""
        return next((own for own in self.costs if Contaminated in own.kind), None)

    def cost(self, likelihood: Likelihood) -> float:
        cost = next(cost for own, cost in self.costs.items() if own.kind == likelihood.kind)
        if isinstance(likelihood, Autocorrelated):
            # Long memories are common, and a trend that shortens one is usually its wandering.
            return cost + max(math.log(1 - likelihood.correlation), -cost)
        return cost

    def without_doubt_of_sigma(self) -> NoisePrior:
        """For a fit that searches no forms, where known errors are simply taken as given."""
        if not isinstance(self.first, Known):
            return self
        return self._replace(costs={k: c for k, c in self.costs.items() if k.has_known_scale})


LEAST_SQUARES = NoisePrior({Even(): 0.0})


def noise_prior(loss: str | Loss, sample: Sample, is_series: bool = False) -> NoisePrior:
    """The likelihoods that `loss` stands for. In a series, errors may be autocorrelated."""
    if callable(loss):
        return NoisePrior({Custom(loss=checked_loss(loss, sample)): 0.0})
    if loss not in LOSSES:
        raise ValueError(f"loss must be a function or one of {list(LOSSES)}, not {loss!r}.")
    if loss in _DOMAINS and not _DOMAINS[loss][1](sample.target):
        raise ValueError(f'loss="{loss}" needs a target that is {_DOMAINS[loss][0]}.')
    odds, strays = settings.noise, Contaminated()
    counts: dict[Likelihood, float] = {Poisson(): 0.0}
    if is_whole(sample.target * sample.weights**2):
        counts[NegativeBinomial()] = 2 * odds.nuisance
    match loss:
        case "robust":
            return NoisePrior({Even(strays): 0.0, Even(Student()): 0.0})
        case "relative":
            return NoisePrior({Relative(): 0.0, Relative(strays): odds.unusual})
        case "poisson":
            return NoisePrior(counts)
        case "binomial":
            return NoisePrior({Binomial(): 0.0})
        case "gamma":
            return NoisePrior({Gamma(): 0.0})
    # The errors of a computed target, such as a rate of change, are no noise.
    if loss == "squared" or sample.resolution:
        return LEAST_SQUARES

    sizes = sample.target[sample.target > 0] if sample.target.min() >= 0 else -sample.target
    decades = float(np.ptp(np.log10(sizes))) if len(sizes) and sizes.min() > 0 else 0.0
    uneven = max(odds.unusual - odds.decade * max(decades - 1, 0), 1.0)
    growths: dict[Any, float] = {Even: 0.0, Growing: uneven + odds.nuisance}
    if _DOMAINS["relative"][1](sample.target):
        growths[Relative] = uneven
    costs: dict[Likelihood, float] = {growth(): cost for growth, cost in growths.items()}
    if len(sample) >= odds.fewest_rows_for_tails:
        costs[Even(Student())] = odds.unusual + odds.nuisance
        costs |= {growth(strays): cost + odds.unusual for growth, cost in growths.items()}
    if len(counts) > 1 and (sample.weights == 1).all() and _DOMAINS["poisson"][1](sample.target):
        costs |= {family: cost + uneven for family, cost in counts.items()}
    if is_series:
        costs[Autocorrelated()] = odds.unusual + odds.nuisance
    return NoisePrior(costs, is_open=True)


def known_noise(loss: str, correlations: np.ndarray | None) -> NoisePrior:
    """For known errors. If they reject every formula, formulas compete as if they were larger."""
    odds = settings.noise
    if correlations is not None:
        matrix = Correlations(correlations)
        larger = Understated(correlations=matrix)
        return NoisePrior({Correlated(correlations=matrix): 0.0, larger: odds.wrong_sigma})
    costs: dict[Likelihood, float] = {Known(): 0.0, Even(): odds.wrong_sigma}
    if loss != "squared":
        costs[Known(Contaminated())] = odds.unusual * (loss == "auto")
    return NoisePrior(costs, is_open=loss == "auto")
