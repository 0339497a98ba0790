"""Constants inside periodic functions, whose fits have many minima, and many equal ones."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
lazy from scipy import fft

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.sample import Sample
from polyfunc.language import standard
from polyfunc.language.program import Call, Path, Program, columns_of
from polyfunc.stats.centering import intercept_of
from polyfunc.stats.constants import Constants
from polyfunc.stats.guesses import occurrences, term_of

_PERIODS = {standard.sin: math.tau, standard.cos: math.tau, standard.tan: math.pi}
_OVERSAMPLING = 4  # points of a periodogram for each cycle


class Angle(NamedTuple):
    """The argument of a periodic function."""

    path: Path
    period: float

    def turns(self, program: Program, columns: np.ndarray) -> np.ndarray:
        return evaluate(program.at(self.path), columns) / self.period


def angles_of(program: Program) -> Iterator[Angle]:
    for path, node in program.walk():
        if isinstance(node, Call) and node.primitive in _PERIODS:
            yield Angle((*path, 0), _PERIODS[node.primitive])


def phases_of(constants: Constants) -> dict[int, float]:
    """The place of each constant that is added to an angle, with the period of that angle."""
    return {
        phase.place: period
        for path, period in angles_of(constants.program)
        if (phase := intercept_of(constants.program.at(path), constants))
    }


def principal_phases(constants: Constants, values: np.ndarray) -> np.ndarray:
    """The values with each phase within half a period of zero."""
    values = values.copy()
    for place, period in phases_of(constants).items():
        values[place] -= period * np.round(values[place] / period)
    return values


def retunings(constants: Constants, values: np.ndarray, sample: Sample) -> Iterator[np.ndarray]:
    """The values with one frequency moved to where no descent would take it.

    That is to its lowest alias, or to the strongest cycle that the fit leaves unexplained.
    """
    program = constants.at(values)
    residuals = sample.residuals(evaluate(program, sample.columns))
    for angle in angles_of(program):
        turns = angle.turns(program, sample.columns)
        if not 0 < np.ptp(turns) < math.inf:
            continue
        speedups = _to_lowest_alias(turns), _to_strongest_cycle(turns, residuals)
        for path, place in occurrences(constants):
            term, exponents = term_of(program, path)
            if term[: len(angle.path)] == angle.path and columns_of(program.at(term)):
                power = np.prod([evaluate(each, sample.columns[:, :1]) for each in exponents])
                for speedup in speedups:
                    retuned = values.copy()
                    retuned[place] = abs(values[place]) * speedup ** (1 / power)
                    yield retuned


def _to_lowest_alias(turns: np.ndarray) -> float:
    """The factor that leaves at most half a turn between neighbouring rows."""
    step = np.quantile(np.diff(np.unique(turns)), 0.5, method="lower")
    return np.abs(step - np.round(step)) / step


def _to_strongest_cycle(turns: np.ndarray, residuals: np.ndarray) -> float:
    """The factor that puts the frequency on the peak of the residuals' periodogram."""
    steps = len(np.unique(turns)) - 1
    bins = np.rint((turns - turns.min()) / np.ptp(turns) * steps).astype(int)
    length = fft.next_fast_len(_OVERSAMPLING * steps)
    peak = 1 + np.abs(fft.rfft(np.bincount(bins, residuals), length))[1:].argmax()
    return peak / length * steps / np.ptp(turns)
