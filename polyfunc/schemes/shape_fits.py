"""Fit the standard shapes, and sums of them, from starts on the data's own scales."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.fitter import EXACT_LOSS, Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.language.canonical import terms_of
from polyfunc.language.parser import parse
from polyfunc.language.program import (
    MINUS_ONE,
    Column,
    Parameter,
    Product,
    Program,
    Sum,
    with_leaves,
)
from polyfunc.language.rules import Rules
from polyfunc.model.candidate import Candidate, Form
from polyfunc.schemes.shapes import BACKGROUNDS, BASELINE_COST, SHAPES, SUM_COST, Shape
from polyfunc.selection.prior import cost_of_choice
from polyfunc.settings import settings
from polyfunc.stats.constants import Constants

_X = Column(0, "x")
_WORK_PER_SHAPE = 4e5


class _Curve(NamedTuple):
    program: Program
    loss: float
    names: tuple[str, ...]
    cost: float


def fit_shapes(column: Column, rows: Sample, rules: Rules, fitter: Fitter) -> list[Candidate]:
    """Each shape of this column that the rules allow, and the sums that fit better; best first."""
    if len(np.unique(rows.columns[column.index])) < settings.shapes.fewest_values:
        return []
    fit = _ShapeFitter(column, rows, rules, fitter)
    singles = [curve for shape in SHAPES for curve in fit.alone(shape)]
    curves = singles + (
        _sums(fit, singles) if singles and fit.may_improve(min(singles, key=fit.length)) else []
    )
    choice = cost_of_choice(column)
    return [
        Candidate(_tidied(c.program), c.loss, name, form=Form(name, c.cost + choice))
        for c in sorted(curves, key=fit.length)
        for name in [" + ".join(c.names)]
    ]


def _sums(fit: _ShapeFitter, singles: list[_Curve]) -> list[_Curve]:
    """Several shapes of one kind on a background, added one at a time for as long as that pays."""
    chains = [
        (host, shape)
        for shape in SHAPES
        for host in singles
        if shape.adds and host.names[0] in (shape.name, shape.raised, *BACKGROUNDS)
    ]
    sums = []
    for width in settings.shapes.beam:
        grown = [
            (c, shape)
            for host, shape in chains
            for c in fit.plus(host, shape)
            if fit.length(c) < fit.length(host) + settings.shapes.benefit_of_doubt
        ]
        chains = sorted(grown, key=lambda chain: fit.length(chain[0]))[:width]
        sums += [curve for curve, _ in chains]
    return sorted(sums, key=fit.length)[: settings.shapes.most_sums]


class _ShapeFitter:
    def __init__(self, column: Column, rows: Sample, rules: Rules, fitter: Fitter) -> None:
        self._column, self._rows, self._rules, self._fitter = column, rows, rules, fitter
        self._x = np.asarray(rows.columns[column.index])
        distinct = np.unique(self._x)
        self._starts = _starts(distinct)
        self._ranges = _ranges(distinct, self._starts)

    def length(self, curve: _Curve) -> float:
        """Schwarz's criterion, which is enough to steer by."""
        rows, constants = len(self._rows), len(curve.program.parameters)
        fit = rows * math.log(curve.loss + EXACT_LOSS) + constants * math.log(rows)
        return fit / 2 + constants + curve.cost

    def may_improve(self, curve: _Curve) -> bool:
        """Unless dense rows show that its residuals are noise, which neighbors do not share."""
        rows = self._rows
        errors = rows.residuals(evaluate(curve.program, rows.columns))[self._x.argsort()]
        by_chance = 2 * curve.loss / math.sqrt(len(rows))
        return len(rows) < settings.shapes.dense or errors[1:] @ errors[:-1] > by_chance

    def alone(self, shape: Shape) -> Iterator[_Curve]:
        program = self._program(shape)
        yield from self._fitted(program, 0, self._rows.mean, (shape.name,), shape.cost)
        if shape.raised:
            raised, cost = (
                Sum((*terms_of(program), Parameter(0.0, "c"))),
                shape.cost + BASELINE_COST,
            )
            yield from self._fitted(raised, 0, self._rows.mean, (shape.raised,), cost)

    def plus(self, host: _Curve, shape: Shape) -> Iterator[_Curve]:
        total = Sum((*terms_of(host.program), self._program(shape)))
        if settings.shapes.rows_per_constant * len(total.parameters) <= len(self._rows):
            names, cost = (*host.names, shape.name), host.cost + shape.cost + SUM_COST
            known = evaluate(host.program, self._rows.columns)
            yield from self._fitted(total, len(host.program.parameters), known, names, cost)

    def _program(self, shape: Shape) -> Program:
        return with_leaves(_parsed(shape.formula), lambda n: self._column if n is _X else n)

    def _fitted(
        self,
        program: Program,
        kept: int,
        explained: np.ndarray | float,
        names: tuple[str, ...],
        cost: float,
    ) -> Iterator[_Curve]:
        """The best fit that is still this shape. Its first `kept` constants start as they are."""
        constants, rows = Constants(program), self._rows
        if len(constants) >= len(rows) or not self._rules.may_lead_to_admission(program):
            return
        self._fitter.work += _WORK_PER_SHAPE
        # A peak or a step is likeliest where the most is left to explain.
        worst = self._x[np.abs(rows.residuals(explained)).argsort()[-2:]]
        starts = self._starts | dict.fromkeys("mz", np.r_[self._starts["m"], worst])
        letters = [str(node.name)[0] for node in constants.nodes]
        grids: list[Any] = [[value] for value in constants.values[:kept]]
        if kept and letters[-2:] == letters[kept - 2 : kept] == ["z", "s"]:  # one peak may be two
            top, width = constants.values[kept - 2 : kept]
            grids[-2:] = [top, top - 0.7 * width], [width, width / 2]
        grids += [starts.get(letter, [0.0]) for letter in letters[kept:]]
        if "w" in letters[kept:]:  # the many frequencies need few companions
            grids = [
                grid[:1] if own == "k" else grid for own, grid in zip(letters, grids, strict=True)
            ]
        values = np.array(list(product(*grids))).reshape(-1, len(constants))[:, constants.slots]
        tuned = settings.shapes
        losses, values = self._fitter.from_starts(program, values, rows, tuned.first_steps, 1e-4)
        _, distinct = np.unique(np.log(losses + EXACT_LOSS).round(3), return_index=True)
        leaders = values[distinct[: tuned.finalists]]
        losses, values = self._fitter.from_starts(program, leaders, rows, tuned.last_steps, 1e-7)
        for place in losses.argsort():
            found = constants.distinct(values[place])
            if losses[place] < math.inf and self._is_in_range(letters, found):
                fitted = constants.at(found)
                if not kept or self._is_modest(terms_of(fitted)[-1]):
                    yield _Curve(fitted, float(losses[place]), names, cost)
                    return

    def _is_modest(self, part: Program) -> bool:
        largest = np.abs(evaluate(part, self._rows.columns)).max()
        return bool(largest < settings.shapes.largest_part * np.abs(self._rows.target).max())

    def _is_in_range(self, letters: list[str], values: np.ndarray) -> bool:
        ranges = self._ranges
        if {"m", "z"} & {*letters}:  # an edge that is steeper than its rows can show is a step
            steepest = max(2 * len(self._x), settings.shapes.steepest)
            ranges = ranges | {"k": (0.0, steepest / np.ptp(self._x))}
        return all(
            ranges[letter][0] < (abs(value) if letter == "p" else value) < ranges[letter][1]
            for letter, value in zip(letters, values, strict=True)
            if letter in ranges
        )


def _ranges(x: np.ndarray, starts: dict[str, np.ndarray]) -> dict[str, tuple[float, float]]:
    """Beyond these, a shape is only a way of writing a simpler one."""
    between, reach = x[:-1] + np.diff(x) / 2, np.ptp(x) / 2
    ranges = {
        "z": (between[1], between[-2]),
        "m": (x[0] - reach, x[-1] + reach),
        "h": (settings.shapes.least_exponent, settings.shapes.steepest / 8),
        "p": (settings.shapes.least_exponent, math.inf),
    }
    for letter, farthest in (dict.fromkeys("kKs", settings.shapes.farthest) | {"w": 1.3}).items():
        if len(grid := starts[letter]):
            ranges[letter] = grid.min() / farthest, grid.max() * farthest
    return ranges


def _starts(x: np.ndarray) -> dict[str, np.ndarray]:
    """Starting values for each kind of constant, from the variable's distinct values."""
    span, gaps, positive = x[-1] - x[0], np.diff(x), x[x > 0]
    finest = float(np.quantile(gaps, 0.25))
    cycles = np.arange(1, min(len(x) / 2, settings.shapes.most_cycles), 0.5)
    return {
        "k": np.geomspace(1 / span, max(1 / finest, 8 / span), 4),
        "K": np.geomspace(np.quantile(positive, 0.1), 2 * x[-1], 4) if len(positive) else x[:0],
        "m": np.quantile(x, [0.1, 0.3, 0.5, 0.7, 0.9]),
        "s": np.geomspace(min(finest, span / 10), span / 4, 3),
        "h": np.array([1.0, 3.0]),
        "p": np.array([-1.0, 0.5, 2.0]),
        "w": math.tau / span * cycles,
        "f": np.array([0.0, math.pi / 2]),
    }


@cache
def _parsed(formula: str) -> Program:
    return parse(formula, [_X])


def _tidied(node: Program) -> Program:
    """Without its constants' letters, and with `-k*x` as one negative constant times x."""
    if isinstance(node, Parameter):
        return Parameter(node.value, None, node.tie)
    args = tuple(map(_tidied, node.args))
    if type(node) is Product and len(args) > 2 and args[0] == MINUS_ONE:
        rate = args[1]
        if isinstance(rate, Parameter) and not rate.tie:
            args = (Parameter(-rate.value), *args[2:])
    return node.with_args(args)
