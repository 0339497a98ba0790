"""Constants inside periodic functions, of which many values give the very same fit."""

import math
from collections.abc import Iterator

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.language import standard
from polyfunc.language.program import Call, Path, Program, columns_of
from polyfunc.stats.centering import intercept_of
from polyfunc.stats.constants import Constants
from polyfunc.stats.guesses import occurrences, term_of

_PERIODS = {standard.sin: math.tau, standard.cos: math.tau, standard.tan: math.pi}


def angles_of(program: Program) -> Iterator[tuple[Path, float]]:
    """The path of each periodic function's argument, with the function's period."""
    for path, node in program.walk():
        if isinstance(node, Call) and node.primitive in _PERIODS:
            yield (*path, 0), _PERIODS[node.primitive]


def lowest_aliases(constants: Constants, values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The values with each frequency folded to at most half a period from one row to the next."""
    values = values.copy()
    for angle, period in angles_of(constants.program):
        for path, place in occurrences(constants):
            program = constants.at(values)
            term, exponents = term_of(program, path)
            if term[: len(angle)] != angle or not columns_of(program.at(term)):
                continue
            steps = np.diff(np.unique(evaluate(program.at(angle), columns)))
            step = np.quantile(steps, 0.5, method="lower") if len(steps) else 0.0
            if period / 2 < step < math.inf:
                power = np.prod([evaluate(exponent, columns[:, :1]) for exponent in exponents])
                values[place] *= (np.abs(math.remainder(step, period)) / step) ** (1 / power)
    return values


def principal_phases(constants: Constants, values: np.ndarray) -> np.ndarray:
    """The values with each phase within half a period of zero."""
    values = values.copy()
    for angle, period in angles_of(constants.program):
        if phase := intercept_of(constants.program.at(angle), constants):
            values[phase.place] -= period * np.round(values[phase.place] / period)
    return values
