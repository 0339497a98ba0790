"""Tell a law from a mere model, and say how well a model will predict.

A law describes the table about as briefly as a smooth surface through it does, or more so. Most
real tables have none, but many weak effects. Description length drops too many of those, and the
error on the rows rewards chasing their noise. The formula that will predict best is the one nearest
to the surface, on the rows and around them (projection; Piironen and Vehtari 2017).
"""

import math
from dataclasses import replace

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.sample import Sample, joined
from polyfunc.language import standard
from polyfunc.language.canonical import body_of, terms_of
from polyfunc.language.program import Column, Number, Program, bits
from polyfunc.search.archive import Candidate
from polyfunc.search.description import (
    DECISIVE,
    caution,
    price_of_node,
    saved_on_outliers,
    structure,
)
from polyfunc.search.safety import Forger, Probes
from polyfunc.stats.smoother import smooth
from polyfunc.stats.stepwise import straight_terms

WAVES = bits(standard.sin, standard.cos, standard.tan)

_FEWEST_ROWS, _MOST_TERMS = 12, 120
_WIDEST_WEIGHTS = 8.0
_TRUST_IN_ROWS = 0.4  # the share of their residuals that is kept, since the surface errs too
# Of as many new rows again, how many are mixed; just beyond one end of a column; and far beyond.
_MIXED, _JUST_BEYOND, _FAR_BEYOND = 3.0, 1.0, 0.003
_LEEWAY = 2.5  # on such rows, in widths of the target's range
_WILD = 1e6  # a loss that stands for any larger one, and for being undefined
_USUAL_STRAYING = 1.5  # how much further from the surface a formula lies off the rows than on them
_NODES_FOR_WAVES = 12  # a piece of a wave can stand for any bump, and misleads its reader
_SHARE_OF_STRUCTURE = 0.1

# In nats. The surface pays nothing for its form, and a formula pays in full.
_FAVOUR_TO_LAWS, _FAVOUR_TO_THE_MEAN = 12.0, 6.0
_MOST_DOUBT = 40.0  # for straying. If a formula leads by more, it is the surface that strays.
_ANY_CURVE = 5.0  # since the surface finds a little curvature even in noise

_WORK_PER_ROW = 2e4


class Critic:
    """Fits the surface, and holds formulas against it.

    Attributes:
        terms: The straight ones, of which the surface is a function.
        lesson: The rows and made-up ones, with the surface as their target, and the noise that it
            left as their resolution.
        probes: The least likely of those rows, where a model must still keep near the surface.
        node_price: What a node must earn, as a share of the noise.
        is_noisy: Whether even the surface fits loosely.
    """

    def __init__(
        self, columns: list[Column], terms: list[Program], sample: Sample, rng: np.random.Generator
    ) -> None:
        self.terms, self._sample = terms, sample
        rows, forger = len(sample), Forger(columns, sample, rng)
        nearby = forger.nearby()
        self._new_rows = len(nearby)
        unlikely = [
            self._standing_for(_MIXED, forger.mixed()),
            *(self._standing_for(_JUST_BEYOND, end) for end in forger.just_beyond()),
            *(self._standing_for(_FAR_BEYOND, end) for end in forger.far_beyond()),
        ]
        table = joined([sample, nearby, *unlikely])
        target, unexplained, saving = smooth(self.terms, sample, table.columns)
        expected, width = target[rows + len(nearby) :], _LEEWAY * np.ptp(sample.target)
        self.probes = Probes(joined(unlikely).columns, expected - width, expected + width)

        self._loss = sample.spread * math.exp(-2 * saving / rows) + sample.resolution
        errors = sample.target - target[:rows]
        saved = saved_on_outliers(errors, sample.loss(target[:rows]), sample)
        self._length = rows / 2 * math.log(self._loss / rows) - saved

        target[:rows] += _TRUST_IN_ROWS * errors
        lesson, noise = replace(table, target=target), unexplained * sample.spread
        self._scale = (lesson.unit / sample.unit) ** 2 * rows
        noise += sample.resolution
        self.lesson = replace(lesson, resolution=noise * (rows + len(nearby)) / self._scale)
        self.node_price, self.is_noisy = price_of_node(noise, sample), sample.is_loose(noise)
        self.work = _WORK_PER_ROW * len(table)

    @classmethod
    def of(cls, columns: list[Column], sample: Sample, rng: np.random.Generator) -> "Critic | None":
        """None where no surface serves. It has one scale, so the rows' weights must be alike."""
        low, high = np.quantile(sample.weights, [0.1, 0.9])
        if high > _WIDEST_WEIGHTS * low or len(sample) < _FEWEST_ROWS:
            return None
        terms = straight_terms(columns, sample)[:_MOST_TERMS]
        critic = cls(columns, terms, sample, rng) if terms else None
        return critic if critic and 0 < critic.lesson.resolution < math.inf else None

    def length(self, candidate: Candidate, as_law: float) -> float:
        """Its length as a law if it passes for one, or else one that is longer than any law's."""
        program, rows = candidate.program, len(self._sample)
        if not self._sample.is_loose(candidate.loss):
            return as_law
        squares = self.lesson.residuals(evaluate(program, self.lesson.columns)) ** 2
        on, off = float(squares[:rows].sum()), float(np.fmin(squares[rows:].sum(), _WILD))
        if self._is_law(candidate, as_law, off / self._new_rows - _USUAL_STRAYING * on / rows):
            return as_law
        loss = 1 + (on + off) / self.lesson.resolution + self.price(program)
        loss *= 1.0 if self.probes.admit(program) else DECISIVE
        curving = 0.0 if self._is_linear(program) else _ANY_CURVE
        return self._length + _FAVOUR_TO_LAWS + rows / 2 * math.log(loss) + curving

    def price(self, program: Program) -> float:
        """What a model must earn, as a share of the noise: for being long, and for being chosen."""
        rows = len(self._sample)
        nodes = program.size + _NODES_FOR_WAVES * bool(program.uses & WAVES)
        nats = (
            _SHARE_OF_STRUCTURE * caution(rows, len(program.parameters)) ** 2 * structure(program)
        )
        return self.node_price * nodes + 2 * nats / rows

    def _is_law(self, candidate: Candidate, as_law: float, straying: float) -> bool:
        rows, share = len(self._sample), max(straying, 0.0) * self._scale / candidate.loss
        longer = as_law + min(rows / 2 * math.log1p(share), _MOST_DOUBT) - self._length
        # Sending outliers apart can make a poor fit brief.
        looser = rows / 2 * math.log(candidate.loss / self._loss)
        is_mean = isinstance(candidate.program, Number)
        return max(longer, looser) < (_FAVOUR_TO_THE_MEAN if is_mean else _FAVOUR_TO_LAWS)

    def _is_linear(self, program: Program) -> bool:
        return all(isinstance(t, Number) or body_of(t) in self.terms for t in terms_of(program))

    def _standing_for(self, count: float, made_up: Sample) -> Sample:
        share = count / len(self._sample) * self._new_rows / len(made_up)
        return replace(made_up, weights=math.sqrt(share) * made_up.weights)
