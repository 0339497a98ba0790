"""The rows that lie far from a formula, and what they would do to it."""

from typing import NamedTuple

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.inference.estimate import Estimate, estimate
from polyfunc.model.errors import Contaminated
from polyfunc.model.fit import maximize
from polyfunc.model.measurement import Even
from polyfunc.settings import settings
from polyfunc.stats.bounds import UNBOUNDED, Bounds

_GROSS = 10.0  # standard deviations of the other rows
_FITTED_ROWS, _STEPS = 4096, 8


class Outliers(NamedTuple):
    """Their places in the user's table.

    Attributes:
        plain: If the fit discounts them, the least-squares fit of the same form to all the rows.
    """

    places: np.ndarray
    plain: Estimate | None = None


def outliers_of(found: Estimate, sample: Sample, bounds: Bounds = UNBOUNDED) -> Outliers:
    """The rows that its likelihood discounts or, under least squares, the gross ones."""
    assert sample.places is not None
    likelihood, program = found.likelihood, found.program
    far = likelihood.discounted(sample, evaluate(program, sample.columns))
    if far.any():
        fit = maximize(found.unrounded, sample, Even(), Fitter(), bounds=bounds)
        plain = estimate(fit.program if fit else program, sample, bounds=bounds)
        return Outliers(np.sort(sample.places[far]), plain)
    is_noise = found.r2 < 1 and not sample.resolution
    if (
        likelihood.is_least_squares
        and is_noise
        and len(sample) >= settings.noise.fewest_rows_for_tails
    ):
        rows = sample if found.levels else sample.thinned(_FITTED_ROWS)  # a level needs its own
        fit = maximize(found.unrounded, rows, Even(Contaminated()), Fitter(), _STEPS, 1e-3)
        if fit and isinstance(fit.likelihood, Even):
            errors = fit.likelihood.magnitudes(sample, evaluate(fit.program, sample.columns))
            far = errors > _GROSS * fit.likelihood.errors.scale
    return Outliers(np.sort(sample.places[far]))
