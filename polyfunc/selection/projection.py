"""The smooth surface on real and made-up rows, against which formulas are held."""

import math
from dataclasses import replace

import numpy as np

from polyfunc.fitting.sample import Sample, joined
from polyfunc.language.program import ONE, Column, Program
from polyfunc.model.fit import Fitted
from polyfunc.model.losses import NoisePrior
from polyfunc.selection.noise import lengths_of_residuals
from polyfunc.selection.safety import ProbeSampler
from polyfunc.selection.smoother import smooth
from polyfunc.settings import settings

_WILD = 1e6  # a loss that stands for any larger one, and for being undefined


class ProjectionRows:
    """Fits the surface in these straight terms. Losses are those of the sample, unless noted.

    If the columns were picked for their ties to the target, `choice` is what that cost, in nats.

    Attributes:
        rows: The sample's and made-up ones, with the surface as their target, and the noise in
            their own loss as their resolution.
        noise: The loss that the surface takes for noise.
        loss: That of a formula which, if it cost nothing, would be as brief as the surface.
        held_out_loss: That of the surface on each row, if it is fitted to the others.
        effective_share: That of the surface's squared residuals.
        length: The surface's description length, in nats.
        evidence: The logarithm of the odds for the surface against a constant.
    """

    def __init__(
        self,
        columns: list[Column],
        terms: list[Program],
        sample: Sample,
        noise: NoisePrior,
        choice: float,
        rng: np.random.Generator,
    ) -> None:
        sampler, tuned = ProbeSampler(columns, sample, rng), settings.reference
        nearby = sampler.nearby()
        self._real, self._new = real, new = len(sample), len(nearby)
        likely = [
            self._standing_for(tuned.mixed_rows, sampler.mixed()),
            *(self._standing_for(tuned.rows_just_beyond, end) for end in sampler.just_beyond()),
        ]
        far = [self._standing_for(tuned.rows_far_beyond, end) for end in sampler.far_beyond()]
        unlikely = joined(likely + far)
        self._far = real + new + sum(map(len, likely))
        table = joined([sample, nearby, unlikely])
        values, unexplained, saving, held_out = smooth(terms, sample, table.columns)

        self._leeway_of_laws = tuned.leeway_of_laws * np.ptp(sample.target)
        self.noise = unexplained * sample.spread + sample.resolution
        self.held_out_loss = held_out * sample.spread * math.exp(2 * choice / real)
        self.loss = sample.spread * math.exp(2 * (choice - saving) / real) + sample.resolution
        errors = sample.target - values[:real]
        self.effective_share = effective_share(sample.residuals(values[:real]) ** 2)
        flexibility = (
            real / 2 * math.log(self.loss / (sample.loss(values[:real]) + sample.resolution))
        )
        length = _length_about(values[:real].copy(), sample, noise) + flexibility
        self.evidence = _length_about(np.full(real, sample.mean), sample, noise) - length
        # A level far from zero takes digits, of the surface as of any formula.
        of_level = math.log1p(1 / (sample.spread + sample.resolution)) / 2
        self.length = length + (1 - settings.prior.schwarz) * of_level

        values[:real] += tuned.trust_in_rows * errors
        table = replace(table, target=values)
        self._scale = (table.unit / sample.unit) ** 2 * real  # from one row's square to a loss
        self.rows = replace(table, resolution=self.noise * (real + new) / self._scale)

    def straying(self, predicted: np.ndarray) -> float:
        """The loss that these values add by leaving the surface away from the real rows."""
        squares = self.rows.residuals(predicted) ** 2
        on, off = squares[: self._real].sum(), np.fmin(squares[self._real :].sum(), _WILD)
        # Far from the rows a law may know better than the surface, as long as it does not explode.
        gaps = np.abs(predicted - self.rows.target)[self._far :]
        strayed = off - squares[self._far :].sum() * (gaps < self._leeway_of_laws).all()
        usual = settings.reference.usual_straying * on / self._real
        straying = max(np.fmin(strayed, _WILD) / self._new - usual, 0.0)
        return float(straying) * self._scale

    def _standing_for(self, count: float, made_up: Sample) -> Sample:
        share = count / self._real * self._new / len(made_up)
        return replace(made_up, weights=math.sqrt(share) * made_up.weights)


def _length_about(values: np.ndarray, sample: Sample, noise: NoisePrior) -> float:
    lengths = lengths_of_residuals(Fitted(ONE, noise.first, values), sample, noise)
    return min(lengths.values(), default=math.inf)


def effective_share(squares: np.ndarray) -> float:
    """The share of the rows that in effect decide their sum: all, for even Gaussian errors."""
    return min(3 * squares.mean() ** 2 / (np.mean(squares**2) + 1e-300), 1.0)
