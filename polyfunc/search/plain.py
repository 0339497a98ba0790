"""Plain terms: a column, or the indicator of one of its levels, times a constant.

Real tables often have many weak effects. There are few plain terms, so chance favours none of them
much, and a sum can take on many of them on less evidence than any other term needs.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import betaln

from polyfunc.fitting.evaluation import evaluate, evaluate_all, jacobian
from polyfunc.fitting.sample import Sample
from polyfunc.fitting.screen import orthonormal_basis
from polyfunc.fitting.subsets import Subsets
from polyfunc.language.canonical import add, join_term, multiply, split_term, terms_of
from polyfunc.language.program import ONE, Column, Parameter, Product, Program, Sum
from polyfunc.language.rules import Rules
from polyfunc.stats.stepwise import plain_terms

_ANY_PLAIN_TERM = 2.8  # so that one alone costs no less than it would as any other term
_MOST_OFFERED, _BEAM_WIDTH = 48, 4
_WORK_PER_CELL, _WORK_PER_COMPLETION = 12, 1e6


class PlainTerms:
    """Those of one table, with their values on a sample."""

    def __init__(self, columns: list[Column], sample: Sample, rules: Rules) -> None:
        self._sample, self._max_size = sample, rules.max_size
        self._terms = list(filter(rules.admits_part, plain_terms(columns, sample)))
        self._known = set(self._terms)
        values = evaluate_all(self._terms, sample.columns)
        values -= values.mean(axis=1, keepdims=True)
        self._values = values / np.abs(values).max(axis=1, keepdims=True)
        offered = min(len(self._terms), _MOST_OFFERED)
        self.work = _WORK_PER_COMPLETION + values.size + _WORK_PER_CELL * offered * len(sample)

    def among(self, program: Program) -> list[Program]:
        """The plain terms of the sum that has most of them."""
        sums = ([*filter(self._is_plain, n.args)] for n in program.nodes() if type(n) is Sum)
        return max(sums, key=len, default=[])

    def make_up(self, program: Program) -> bool:
        """Whether the program is linear in the columns and levels."""
        bodies = (join_term(ONE, split_term(term)[1]) for term in terms_of(program))
        return all(body == ONE or body in self._known for body in bodies)

    def length(self, count: int, loss: float) -> float:
        """What it takes to send this many, with their constants, in a formula with this loss.

        Their number is sent, then which they are, then constants that share what the formula
        explains, as under Zellner's g-prior.
        """
        if not count:
            return 0.0
        which = -betaln(count + 1, len(self._terms) - count + 1)
        signal = len(self._sample) * max(self._sample.spread / loss - 1, 0.0) / count
        return _ANY_PLAIN_TERM + which + count / 2 * math.log1p(max(signal, 1.0))

    def completions(self, program: Program) -> Iterator[Program]:
        """The program with the plain terms that pay: added to it, and in a factor of it."""
        sample = self._sample
        predicted = evaluate(program, sample.columns)
        slopes = jacobian(program, sample.columns, sample.unit_weights)
        residuals = sample.residuals(predicted)
        present = len(self.among(add(Parameter(0.0), program)))
        if terms := self._best(sample.unit_weights, slopes, residuals, program, present):
            yield add(Parameter(0.0), program, *terms)
        if len(terms_of(program)) == 1 and program.args:
            weights = sample.unit_weights * predicted
            if terms := self._best(weights, slopes, residuals, program, 0):
                yield multiply(program, add(ONE, *terms))

    def _best(
        self,
        weights: np.ndarray,
        slopes: np.ndarray,
        residuals: np.ndarray,
        program: Program,
        present: int,
    ) -> list[Program]:
        """The new terms, at zero, that shorten the description most, to first order."""
        basis = orthonormal_basis(np.vstack([weights, slopes]))
        residuals = residuals - (basis @ residuals) @ basis
        offered = np.arange(len(self._terms))
        if len(offered) > _MOST_OFFERED:
            ties = np.abs(self._values @ (weights * residuals)) / self._values.std(axis=1)
            offered = np.argsort(-ties, kind="stable")[:_MOST_OFFERED]
        whole = self._values[offered] * weights
        columns = whole - (whole @ basis.T) @ basis
        is_new = np.linalg.norm(columns, axis=1) > 1e-6 * np.linalg.norm(whole, axis=1)
        terms = [multiply(Parameter(0.0), self._terms[index]) for index in offered[is_new]]
        subsets = Subsets(columns[is_new], residuals, np.zeros(len(terms)))
        room, rows = self._max_size - program.size - 3, len(residuals)

        def length(chosen: list[int]) -> float:
            if sum(terms[index].size for index in chosen) > room:
                return math.inf
            loss = float(residuals @ residuals) * math.exp(subsets.score(chosen))
            return rows / 2 * math.log(loss) + self.length(present + len(chosen), loss)

        rivals = [[], *subsets.beam(max(min(room // 3, rows // 5), 0), _BEAM_WIDTH)]
        return [terms[index] for index in min(rivals, key=length)]

    def _is_plain(self, term: Program) -> bool:
        return (
            type(term) is Product
            and len(term.args) == 2
            and type(term.args[0]) is Parameter
            and term.args[1] in self._known
        )
