"""Find a problem with fewer columns inside the given one.

An accurate formula, however ugly, has nearly the law's slopes. They show which columns only
scale the law, and which enter it only through a product or a difference.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations
from typing import NamedTuple

import numpy as np

from polyfunc.fitting.evaluation import evaluate, evaluate_all, trace
from polyfunc.fitting.sample import Sample
from polyfunc.language import canonical
from polyfunc.language.canonical import add, multiply, power, rewrite
from polyfunc.language.program import ZERO, Column, Constant, Path, Program, columns_of, with_leaves
from polyfunc.language.reading import arrange
from polyfunc.language.types import Type
from polyfunc.schemes.links import IDENTITY, Link
from polyfunc.search.peeling import Peeled

_LARGEST_EXPONENT = 12


@dataclass(frozen=True)
class Reduction:
    """The claim that the law is `offset + scale*link(f(variables))`, for some simpler `f`.

    That may be only the part at a path `within` a formula. If it `is_written`, formulas keep the
    variables whole, as in `exp(k*(t - 1990))`.
    """

    scale: Program
    variables: tuple[Program, ...]
    offset: Program = ZERO
    link: Link = IDENTITY
    is_written: bool = False
    within: tuple[Program, Path] | None = None

    def columns(self) -> list[Column]:
        """The variables as the columns of the smaller problem."""
        return [
            Column(
                index,
                f"v{index}",
                variable.type,
                positive=variable.positive,
                levels=getattr(variable, "levels", ()),
                among=len(self.variables),
            )
            for index, variable in enumerate(self.variables)
        ]

    def sample(self, sample: Sample) -> Sample:
        offset, scale = evaluate_all([self.offset, self.scale], sample.columns)
        columns = evaluate_all(self.variables, sample.columns)
        return Sample(columns, (sample.target - offset) / scale, sample.weights * np.abs(scale))

    def through(self, link: Link, rows: Sample) -> tuple[Reduction, Sample] | None:
        """The problem inside a link, from this one's rows. None if they are out of its range."""
        if not (inner := link.undo(rows)):
            return None
        scale = multiply(Constant(link.sign_for(rows)), self.scale)
        return replace(self, scale=scale, link=link), inner.take(np.flatnonzero(inner.weights))

    def restore(self, program: Program) -> Program:
        """A program of the smaller problem as one of the original."""

        def substitute(node: Program) -> Program:
            return self.variables[node.index] if isinstance(node, Column) else node

        if self.is_written:
            return with_leaves(program, lambda leaf: arrange(substitute(leaf)))
        part = add(self.offset, multiply(self.scale, self.link.outer(rewrite(program, substitute))))
        return canonical.replace(*self.within, part) if self.within else part


class _Variable(NamedTuple):
    program: Program
    values: np.ndarray
    slope: np.ndarray  # weighted, of the whole formula

    @property
    def log_slope(self) -> np.ndarray:
        """The slope along the variable's logarithm."""
        return self.values * self.slope


class _Merger(NamedTuple):
    """A way to remove a variable: `gone**power` moves into the scale, and it may join `kept`.

    It joins as a factor with the exponent `joined` or, if `is_sum`, as a term with that sign.
    """

    error: float
    gone: int
    power: float
    kept: int | None = None
    joined: float = 0.0
    is_sum: bool = False


def reductions(formula: Peeled, sample: Sample) -> Iterator[tuple[float, Reduction]]:
    """Ever smaller problems, each with the loss by which the slopes disagree with its last step."""
    offset, scale, program = formula
    weights = sample.unit_weights * evaluate(scale, sample.columns)
    values, adjoints = trace(program, sample.columns, weights)
    nodes, output = list(program.nodes()), weights * values[-1]
    compared = {
        column for node in nodes if node.type is not Type.NUMBER for column in columns_of(node)
    }
    untouched = sorted(compared, key=lambda column: column.index)
    variables = [
        _Variable(
            column, sample.columns[column.index], adjoints[[n == column for n in nodes]].sum(0)
        )
        for column in columns_of(program)
        if column not in compared
    ]
    error = 0.0
    while True:
        yield error, Reduction(scale, (*(v.program for v in variables), *untouched), offset)
        if len(variables) < 2:
            return
        merger = min(_mergers(variables, output), key=lambda merger: merger.error)
        error, gone = merger.error, variables[merger.gone]
        scale = multiply(scale, power(gone.program, Constant(merger.power)))
        if merger.kept is not None:
            variables[merger.kept] = _merged(variables[merger.kept], gone, merger)
        del variables[merger.gone]


def _mergers(variables: list[_Variable], output: np.ndarray) -> Iterator[_Merger]:
    log_slopes = [variable.log_slope for variable in variables]
    shapes = [slope - output * (slope @ output) / (output @ output) for slope in log_slopes]
    spreads = [variable.values.std() for variable in variables]
    for gone, variable in enumerate(variables):
        p = _exponent(variable, log_slopes[gone], output)
        yield _Merger(_squared(log_slopes[gone] - p * output), gone, p)
    for (gone, a), (kept, b) in permutations(enumerate(variables), 2):
        # f = a**p * F(b * a**q) has log_slope(a) = p*f + q*log_slope(b).
        q = _exponent(a, log_slopes[gone], shapes[kept])
        if abs(q) >= 1:
            rest = log_slopes[gone] - q * log_slopes[kept]
            p = _exponent(a, rest, output)
            yield _Merger(2 * _squared(rest - p * output), gone, p, kept, q)
        sign = 1.0 if a.slope @ b.slope > 0 else -1.0
        error = _squared((a.slope - sign * b.slope) * 2 * math.hypot(spreads[gone], spreads[kept]))
        yield _Merger(error, gone, 0.0, kept, sign, is_sum=True)


def _merged(kept: _Variable, gone: _Variable, merger: _Merger) -> _Variable:
    if merger.is_sum:
        total = add(kept.program, multiply(Constant(merger.joined), gone.program))
        return _Variable(total, kept.values + merger.joined * gone.values, kept.slope)
    values = kept.values * gone.values**merger.joined
    product = multiply(kept.program, power(gone.program, Constant(merger.joined)))
    return _Variable(product, values, kept.log_slope / values)


def _exponent(variable: _Variable, wanted: np.ndarray, along: np.ndarray) -> float:
    """The nearest half to the coefficient of `wanted` on `along`; whole, if signs vary."""
    step = 0.5 if variable.program.positive else 1.0
    coefficient = float(wanted @ along / (along @ along))
    return round(coefficient / step) * step if abs(coefficient) < _LARGEST_EXPONENT else 0.0


def _squared(errors: np.ndarray) -> float:
    total = float(errors @ errors)
    return math.inf if math.isnan(total) else total
