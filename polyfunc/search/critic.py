"""Tell a law from a mere model, and say how well a model will predict.

A law describes the table about as briefly as a smooth surface through it does, or more so. Most
real tables have none, but many weak effects. Description length drops too many of those, and the
error on the rows rewards chasing their noise. The formula that will predict best is the one nearest
to the surface, on the rows and around them (projection; Piironen and Vehtari 2017).
"""

import math

import numpy as np

from polyfunc.fitting.evaluation import evaluate, evaluate_all
from polyfunc.fitting.sample import Sample
from polyfunc.language import standard
from polyfunc.language.canonical import body_of, terms_of
from polyfunc.language.program import Column, Number, Program, bits
from polyfunc.search.archive import Candidate
from polyfunc.search.description import DECISIVE, SHORT, caution, price_of_node, structure
from polyfunc.search.lesson import Lesson
from polyfunc.stats.ridge import Ridge
from polyfunc.stats.smoother import standardized
from polyfunc.stats.stepwise import straight_terms

WAVES = bits(standard.sin, standard.cos, standard.tan)

_FEWEST_ROWS, _MOST_TERMS = 12, 120
_WIDEST_WEIGHTS = 8.0
_NODES_FOR_WAVES = 12  # a piece of a wave can stand for any bump, and misleads its reader
_SHARE_OF_STRUCTURE = 0.1
_MOST_OVERLOOKED = 0.004  # of the spread

# In nats. The surface pays nothing for its form, and a formula pays in full.
_FAVOUR_TO_LAWS, _FAVOUR_TO_THE_MEAN = 12.0, 6.0
_MOST_DOUBT = 40.0  # for straying. If a formula leads by more, it is the surface that strays.

_WORK_PER_ROW = 2e4


class Critic:
    """Holds formulas against the surface.

    Attributes:
        terms: The straight ones, of which the surface is a function.
        node_price: What a node must earn, as a share of the noise.
        is_noisy: Whether even the surface fits loosely.
    """

    def __init__(self, terms: list[Program], sample: Sample, lesson: Lesson) -> None:
        self.terms, self._sample, self.lesson = terms, sample, lesson
        self.node_price = price_of_node(lesson.noise, sample)
        self.is_noisy = sample.is_loose(lesson.noise)
        scores = standardized(evaluate_all(terms, sample.columns), len(sample))
        self._ridge = Ridge(scores, sample.weights)
        self.work = _WORK_PER_ROW * len(lesson.rows)

    @classmethod
    def of(cls, columns: list[Column], sample: Sample, rng: np.random.Generator) -> "Critic | None":
        """None where no surface serves. It has one scale, so the rows' weights must be alike."""
        low, high = np.quantile(sample.weights, [0.1, 0.9])
        if high > _WIDEST_WEIGHTS * low or len(sample) < _FEWEST_ROWS:
            return None
        if not (terms := straight_terms(columns, sample)[:_MOST_TERMS]):
            return None
        lesson = Lesson(columns, terms, sample, rng)
        return cls(terms, sample, lesson) if 0 < lesson.rows.resolution < math.inf else None

    def length(self, candidate: Candidate, as_law: float) -> float:
        """Its length as a law if it passes for one, or else one that is longer than any law's."""
        program, lesson = candidate.program, self.lesson
        if not self._sample.is_loose(candidate.loss):
            return as_law
        distance, straying = lesson.mark(evaluate(program, lesson.rows.columns))
        if self._is_law(candidate, as_law, straying):
            return as_law
        danger = 1.0 if lesson.probes.admit(program) else DECISIVE
        # A line is no lucky pick among countless forms, so it pays for its length alone.
        price = self._price_of_nodes(program) if self._is_linear(program) else self.price(program)
        return lesson.length + _FAVOUR_TO_LAWS + self._nats((1 + distance + price) * danger)

    def price(self, program: Program) -> float:
        """What a model must earn, as a share of the noise: for being long, and for being chosen."""
        rows = len(self._sample)
        share = _SHARE_OF_STRUCTURE * caution(rows, len(program.parameters)) ** 2
        return self._price_of_nodes(program) + 2 * share * structure(program) / rows

    def _price_of_nodes(self, program: Program) -> float:
        nodes = program.size - min(program.size, SHORT) / 2  # a short formula is quickly read
        return self.node_price * (nodes + _NODES_FOR_WAVES * bool(program.uses & WAVES))

    def _is_law(self, candidate: Candidate, as_law: float, straying: float) -> bool:
        doubt = min(self._nats(1 + straying / candidate.loss), _MOST_DOUBT)
        longer = as_law + doubt - self.lesson.length
        # Sending outliers apart can make a poor fit brief.
        looser = self._nats(candidate.loss / self.lesson.loss)
        if isinstance(candidate.program, Number):
            return max(longer, looser) < _FAVOUR_TO_THE_MEAN
        return max(longer, looser) < _FAVOUR_TO_LAWS and not self._overlooks_much(candidate.program)

    def _overlooks_much(self, program: Program) -> bool:
        """On few rows, a brief formula may leave out many effects that each look like noise."""
        sample = self._sample
        residuals = sample.residuals(evaluate(program, sample.columns))
        return self._ridge.gain(residuals) > _MOST_OVERLOOKED * sample.spread

    def _nats(self, ratio_of_losses: float) -> float:
        return len(self._sample) / 2 * math.log(ratio_of_losses)

    def _is_linear(self, program: Program) -> bool:
        return all(isinstance(t, Number) or body_of(t) in self.terms for t in terms_of(program))
