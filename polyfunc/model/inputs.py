"""Known errors in the inputs: orthogonal distance regression.

It minimizes the squared errors of the target and of the inputs, each over its known variance. With
the formula linearized about each row's true inputs, that is weighted least squares, in which a
row's variance is the target's plus what the inputs' errors add to it.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polyfunc.fitting.evaluation import evaluate, trace
from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.language.program import Column, Program
from polyfunc.model.fit import Fitted, maximize
from polyfunc.model.problem import Problem

_MOST_STEPS, _HALVINGS = 300, 20
_SETTLED = 1e-6  # of an input's error


class Orthogonal(NamedTuple):
    """A fit, and the least-squares problem that has its chi-squared and its covariance."""

    fitted: Fitted
    rows: Sample
    converged: bool


def fit_orthogonally(program: Program, problem: Problem) -> Orthogonal | None:
    """Move the constants and the true inputs in turn. None if the program cannot fit."""
    inputs = _Inputs(problem)
    shifts, moved = np.zeros_like(inputs.errors), np.inf
    for _ in range(_MOST_STEPS):
        rows = inputs.linearized(program, shifts)
        fitted = maximize(program, rows, problem.noise.first, Fitter(), bounds=problem.bounds)
        if fitted is None:
            return None
        if moved < _SETTLED:
            break
        program, before = fitted.program, shifts
        shifts = inputs.nearer(program, shifts)
        moved = np.abs(shifts - before).max()
    assert fitted
    return Orthogonal(fitted, rows, bool(moved < _SETTLED))


class _Inputs:
    """The uncertain columns. A shift is a true input less the measured one, over its error."""

    def __init__(self, problem: Problem) -> None:
        self._sample, self._indices = problem.sample, list(problem.input_errors)
        self.errors = np.array(list(problem.input_errors.values()))

    def linearized(self, program: Program, shifts: np.ndarray) -> Sample:
        sample, columns = self._sample, self._shifted(shifts)
        effects = self._effects(program, columns)
        target = sample.target + (effects * shifts).sum(axis=0)
        deviations = np.hypot.reduce(np.vstack([1 / sample.weights, effects]))
        return replace(sample, columns=columns, target=target, weights=1 / deviations)

    def nearer(self, program: Program, shifts: np.ndarray) -> np.ndarray:
        """A Gauss-Newton step towards each row's nearest point on the curve, halved as needed."""
        rows = self.linearized(program, shifts)
        residuals = rows.weights * (rows.target - evaluate(program, rows.columns))
        step = self._effects(program, rows.columns) * rows.weights * residuals - shifts
        allowed = self._distances(program, shifts) * (1 + 1e-9)
        for _ in range(_HALVINGS):
            is_nearer = self._distances(program, shifts + step) <= allowed
            if is_nearer.all():
                break
            step[:, ~is_nearer] /= 2
        return shifts + step * is_nearer

    def _distances(self, program: Program, shifts: np.ndarray) -> np.ndarray:
        errors = self._sample.target - evaluate(program, self._shifted(shifts))
        return (self._sample.weights * errors) ** 2 + (shifts**2).sum(axis=0)

    def _shifted(self, shifts: np.ndarray) -> np.ndarray:
        columns = self._sample.columns.copy()
        columns[self._indices] += shifts * self.errors
        return columns

    def _effects(self, program: Program, columns: np.ndarray) -> np.ndarray:
        """How far one error of each input moves the program's value."""
        _, adjoints = trace(program, columns, np.ones(columns.shape[1]))
        read = np.array([n.index if isinstance(n, Column) else -1 for n in program.nodes()])
        slopes = [adjoints[read == index].sum(axis=0) for index in self._indices]
        return np.nan_to_num(slopes, posinf=0.0, neginf=0.0) * self.errors
