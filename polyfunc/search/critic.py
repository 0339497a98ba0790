"""Tell a law from a mere model, and say how well a model will predict.

A law describes the table about as briefly as a smooth surface through it does, or more so. Most
real tables have none, but many weak effects. Description length drops too many of those, and the
error on the rows rewards chasing their noise. The formula that will predict best is the one nearest
to the surface, on the rows and around them (projection; Piironen and Vehtari 2017).
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.sample import Sample, joined
from polyfunc.language import standard
from polyfunc.language.program import Column, Number, Program, bits
from polyfunc.search.archive import Candidate
from polyfunc.search.description import Judge, caution, price_of_node, structure
from polyfunc.search.safety import NEW_ROWS, new_rows
from polyfunc.stats.smoother import smooth
from polyfunc.stats.stepwise import straight_terms

_MOST_TERMS = 120
_WIDEST_WEIGHTS = 8.0
_TRUST_IN_ROWS = 0.4  # the share of their residuals that is kept, since the surface errs too
_SHARE_OF_STRUCTURE = 0.1
WAVES = bits(standard.sin, standard.cos, standard.tan)
_NODES_FOR_WAVES = 12  # a piece of a wave can stand for any bump, and misleads its reader
_USUAL_STRAYING = 1.5  # how much further from the surface a formula lies off the rows than on them
_WILD = 1e6  # a loss that stands for any larger one, and for being undefined
# In nats. The surface pays nothing for its form, and a formula pays in full.
_FAVOUR_TO_LAWS, _FAVOUR_TO_THE_MEAN = 12.0, 6.0
_MOST_DOUBT = 40.0  # for straying. If a formula leads by more, it is the surface that strays.
_WORK_TO_SMOOTH, _WORK_PER_ROW = 100, 2e4  # for each row's landmark, and for each row


class Price(NamedTuple):
    """What a model's nodes must earn, as a share of the noise in a table of so many rows."""

    node: float
    nat: float
    rows: int

    def of(self, program: Program) -> float:
        doubt = caution(self.rows, len(program.parameters)) ** 2
        nodes = program.size + _NODES_FOR_WAVES * bool(program.uses & WAVES)
        return self.node * nodes + self.nat * doubt * structure(program)

    def times(self, factor: float) -> "Price":
        return Price(factor * self.node, factor * self.nat, self.rows)


class Critic:
    """Fits the surface, and holds formulas against it.

    Attributes:
        lesson: The rows and made-up ones, with the surface as their target, and the noise that it
            left as their resolution.
        is_noisy: Whether even the surface fits loosely.
    """

    def __init__(self, columns: list[Column], judge: Judge, rng: np.random.Generator) -> None:
        self._judge, sample, rows = judge, judge.sample, len(judge.sample)
        table = joined([sample, *new_rows(columns, sample, rng)])
        self.terms = straight_terms(columns, sample)[:_MOST_TERMS]
        target, unexplained, saving = smooth(self.terms, sample, table.columns)
        saved = judge.saved_on_outliers(sample.target - target[:rows], sample.loss(target[:rows]))
        target[:rows] += _TRUST_IN_ROWS * (sample.target - target[:rows])

        noise = unexplained * sample.spread + sample.resolution
        lesson = replace(table, target=target)
        self._scale = (lesson.unit / sample.unit) ** 2 * rows
        self.lesson = replace(lesson, resolution=noise * (rows + NEW_ROWS) / self._scale)
        self.price = Price(price_of_node(noise, sample), 2 * _SHARE_OF_STRUCTURE / rows, rows)
        self.is_noisy = sample.is_loose(noise)
        self._loss = sample.spread * math.exp(-2 * saving / rows) + sample.resolution
        self._length = rows / 2 * math.log(self._loss / rows) - saved
        self.work = _WORK_TO_SMOOTH * min(rows, 400) ** 2 + _WORK_PER_ROW * len(table)

    @staticmethod
    def suits(sample: Sample) -> bool:
        """A smooth surface has one scale, and cannot serve rows of very different precision."""
        low, high = np.quantile(sample.weights, [0.1, 0.9])
        return bool(high < _WIDEST_WEIGHTS * low)

    def length(self, candidate: Candidate, as_law: float) -> float:
        """Its length as a law if it passes for one, or else one that is longer than any law's."""
        sample, program = self._judge.sample, candidate.program
        if not sample.is_loose(candidate.loss):
            return as_law
        rows = len(sample)
        squares = self.lesson.residuals(evaluate(program, self.lesson.columns)) ** 2
        on, off = float(squares[:rows].sum()), float(np.fmin(squares[rows:].sum(), _WILD))
        straying = self._scale * max(off / NEW_ROWS - _USUAL_STRAYING * on / rows, 0.0)
        favour = _FAVOUR_TO_THE_MEAN if isinstance(program, Number) else _FAVOUR_TO_LAWS
        doubt = min(rows / 2 * math.log1p(straying / candidate.loss), _MOST_DOUBT)
        longer = as_law + doubt - self._length
        # Sending outliers apart can make a poor fit brief.
        looser = rows / 2 * math.log(candidate.loss / self._loss)
        if max(longer, looser) < favour:
            return as_law
        excess = (on + off) / self.lesson.resolution + self.price.of(program)
        doubted = (1 + excess) * self._judge.danger(program)
        return self._length + _FAVOUR_TO_LAWS + rows / 2 * math.log(doubted)
