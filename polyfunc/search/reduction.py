"""Find a problem with fewer columns inside the given one.

An accurate formula, however ugly, has nearly the law's slopes. They show which columns only
scale the law, and which enter it only through a product or a difference.
"""

from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple

import numpy as np

from polyfunc.fitting.evaluation import evaluate, evaluate_all, trace
from polyfunc.fitting.sample import Sample
from polyfunc.language.canonical import add, multiply, power, rewrite
from polyfunc.language.program import ONE, ZERO, Column, Constant, Program, columns_of
from polyfunc.language.types import Type
from polyfunc.search.peeling import Peeled


@dataclass(frozen=True)
class Reduction:
    """The claim that the law is `offset` plus `scale` times a function of `variables`."""

    scale: Program
    variables: tuple[Program, ...]
    offset: Program = ZERO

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

    def restore(self, program: Program) -> Program:
        """A program of the smaller problem as one of the original."""

        def substitute(node: Program) -> Program:
            return self.variables[node.index] if isinstance(node, Column) else node

        return add(self.offset, multiply(self.scale, rewrite(program, substitute)))


class _Variable(NamedTuple):
    program: Program
    values: np.ndarray
    slope: np.ndarray  # weighted, of the whole formula

    @property
    def stretch(self) -> np.ndarray:
        """The slope along the variable's logarithm."""
        return self.values * self.slope


class _Merger(NamedTuple):
    """Variable `gone` leaves a factor of the scale, and may change variable `kept`."""

    error: float
    gone: int
    factor: Program
    kept: int = -1
    merged: _Variable | None = None


def reduce(formula: Peeled, sample: Sample, tolerance: float) -> Reduction:
    """Merge columns for as long as the slopes agree within `tolerance`, which is a loss."""
    offset, scale, program = formula
    weights = sample.unit_weights * evaluate(scale, sample.columns)
    values, adjoints = trace(program, sample.columns, weights)
    nodes, output = list(program.nodes()), weights * values[-1]
    compared = {
        column for node in nodes if node.type is not Type.NUMBER for column in columns_of(node)
    }
    variables = [
        _Variable(
            column, sample.columns[column.index], adjoints[[n == column for n in nodes]].sum(0)
        )
        for column in columns_of(program)
        if column not in compared
    ]
    while len(variables) > 1:
        merger = min(_mergers(variables, output), key=lambda merger: merger.error)
        if not merger.error < tolerance:
            break
        scale = multiply(scale, merger.factor)
        if merger.merged:
            variables[merger.kept] = merger.merged
        del variables[merger.gone]
    untouched = sorted(compared, key=lambda column: column.index)
    return Reduction(scale, (*(variable.program for variable in variables), *untouched), offset)


def _mergers(variables: list[_Variable], output: np.ndarray) -> list[_Merger]:
    mergers = []
    for index, variable in enumerate(variables):
        exponent = _exponent(variable, variable.stretch, output)
        error = _squared(variable.stretch - exponent * output)
        mergers.append(_Merger(error, index, power(variable.program, Constant(exponent))))
    for (gone, a), (kept, b) in permutations(enumerate(variables), 2):
        # f = a**p * F(b * a**q) has stretch(a) = p*f + q*stretch(b).
        q = _exponent(a, a.stretch, b.stretch - output * (b.stretch @ output) / (output @ output))
        p = _exponent(a, a.stretch - q * b.stretch, output)
        if abs(q) >= 1:
            values = b.values * a.values**q
            product = multiply(b.program, power(a.program, Constant(q)))
            error = _squared(a.stretch - p * output - q * b.stretch)
            merged = _Variable(product, values, b.stretch / values)
            mergers.append(_Merger(2 * error, gone, power(a.program, Constant(p)), kept, merged))
        sign = 1.0 if a.slope @ b.slope > 0 else -1.0
        total = add(b.program, multiply(Constant(sign), a.program))
        error = _squared((a.slope - sign * b.slope) * np.hypot(a.values.std(), b.values.std()) * 2)
        mergers.append(
            _Merger(error, gone, ONE, kept, _Variable(total, b.values + sign * a.values, b.slope))
        )
    return mergers


def _exponent(variable: _Variable, wanted: np.ndarray, along: np.ndarray) -> float:
    """The nearest half to the coefficient of `wanted` on `along`; whole, if signs vary."""
    step = 0.5 if variable.program.positive else 1.0
    coefficient = np.nan_to_num(wanted @ along / (along @ along)).clip(-12, 12)
    return float(np.rint(coefficient / step) * step)


def _squared(errors: np.ndarray) -> float:
    return float(np.nan_to_num(errors @ errors, nan=np.inf))
