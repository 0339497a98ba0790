"""Tell a law from a formula that merely approximates its table.

A law describes the table about as briefly as a smooth surface through it does, or more so. Most
real tables have none, but many weak effects, and get an additive model instead.
"""

import math

import numpy as np

from polyfunc.fitting.evaluation import evaluate, evaluate_all
from polyfunc.fitting.sample import Sample
from polyfunc.language.program import Column, Number, Program
from polyfunc.selection.criterion import Criterion
from polyfunc.selection.entry import Entry
from polyfunc.selection.projection import ProjectionRows, effective_share
from polyfunc.selection.ridge import Ridge
from polyfunc.selection.smoother import standardized
from polyfunc.selection.stepwise import straight_terms
from polyfunc.settings import settings

_WORK_PER_ROW = 2e4


class ReferenceModel:
    """Holds formulas against the surface.

    Attributes:
        terms: The straight ones, of which the surface is a function.
        is_noisy: Whether even the surface fits loosely.
    """

    def __init__(self, terms: list[Program], sample: Sample, projection: ProjectionRows) -> None:
        self.terms, self._sample, self.projection = terms, sample, projection
        self.is_noisy = sample.is_loose(projection.noise)
        scores = standardized(evaluate_all(terms, sample.columns), len(sample))
        self._ridge = Ridge(scores, sample.weights)
        self.work = _WORK_PER_ROW * len(projection.rows)

    @classmethod
    def of(
        cls, columns: list[Column], criterion: Criterion, rng: np.random.Generator
    ) -> ReferenceModel | None:
        """None where no surface serves. It has one scale, so the rows' weights must be alike."""
        sample = criterion.sample
        low, high = np.quantile(sample.weights, [0.1, 0.9])
        if (
            high > settings.reference.widest_weights * low
            or len(sample) < settings.reference.fewest_rows
        ):
            return None
        terms = straight_terms(columns, sample)[: settings.reference.most_terms]
        if not 0 < len(terms) * settings.reference.rows_per_term <= len(sample):
            return None
        choice = math.log(math.comb(len(criterion.columns), len(columns)))
        projection = ProjectionRows(columns, terms, sample, criterion.noise, choice, rng)
        return cls(terms, sample, projection) if 0 < projection.rows.resolution < math.inf else None

    def length(self, entry: Entry) -> float:
        """Its length as a law if it passes for one, or else one that is longer than any law's."""
        program, projection = entry.candidate.program, self.projection
        # The surface takes the rows for independent, so it is no test of a fit that does not.
        if not self._sample.is_loose(entry.candidate.loss) or entry.likelihood.is_correlated:
            return entry.as_law
        is_short = program.size <= settings.policy.short or entry.name
        if is_short and self._is_law(entry):
            return entry.as_law
        if not entry.likelihood.is_least_squares:  # what is no law should at least predict the mean
            return math.inf
        # Among themselves they keep their order, and none outranks a closer and briefer formula.
        longest_law = projection.length + settings.reference.favor_to_laws
        return longest_law + 1 + float(np.logaddexp(0, entry.as_law - longest_law))

    def _is_law(self, entry: Entry) -> bool:
        sample, program, tuned = self._sample, entry.candidate.program, settings.reference
        predicted = evaluate(program, sample.columns)
        squares = sample.residuals(predicted) ** 2
        straying = self.projection.straying(evaluate(program, self.projection.rows.columns))
        # With one column there is no effect to overlook, and the prior knows how a curve goes on.
        is_curve = len(self.terms) == 1
        doubt = 0.0 if is_curve else min(self._nats(1 + straying / squares.sum()), tuned.most_doubt)
        longer = entry.as_law + doubt - self.projection.length
        # A likelihood that discounts its errors can make a poor fit brief. But where a few rows
        # have most of the squared error, that is the evidence of only those few.
        looser = self._nats(squares.sum() / self.projection.loss)
        if not entry.likelihood.is_least_squares:
            looser *= max(effective_share(squares), self.projection.effective_share)
        if isinstance(program, Number):
            return max(self.projection.evidence, looser) < tuned.favor_to_the_mean
        is_clear = is_curve or entry.candidate.loss < settings.noise.clear_law * sample.spread
        favor = tuned.favor_to_laws if is_clear else tuned.favor_to_rough_laws
        return max(longer, looser) < favor and not self._overlooks_much(entry, predicted)

    def _overlooks_much(self, entry: Entry, predicted: np.ndarray) -> bool:
        """On few rows, a brief formula may leave out many effects that each look like noise."""
        rows, constants = (
            entry.likelihood.working(self._sample, predicted),
            len(entry.candidate.program.parameters),
        )
        expected = entry.candidate.loss * (len(rows) + constants) / max(len(rows) - constants, 1)
        if self.projection.held_out_loss > settings.reference.far_worse * expected:
            return False  # a model would be no better
        residuals = rows.residuals(predicted)
        share = self._ridge.gain(residuals) / (residuals @ residuals)
        return (
            share * entry.candidate.loss > settings.reference.most_overlooked * self._sample.spread
        )

    def _nats(self, ratio_of_losses: float) -> float:
        return len(self._sample) / 2 * math.log(ratio_of_losses)
