"""See past the spikes that a formula grows through outliers, which then seem to fit it."""

from collections.abc import Sequence

import numpy as np

from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.language.program import Program, columns_of
from polyfunc.language.rules import Rules
from polyfunc.language.scaling import loosen
from polyfunc.search.description import Judge
from polyfunc.search.specialize import specialize
from polyfunc.search.strategy import RANKING_ROWS
from polyfunc.stats.outliers import FEWEST_ROWS, Deviations, leverages

_OWN_CONSTANT = 0.9  # the leverage of a row that has one


def unbent(
    program: Program, simpler: Sequence[Program], sample: Sample, rules: Rules
) -> Deviations:
    """The rows about the formula that describes them most briefly, if outliers may be set apart."""
    if not FEWEST_ROWS <= len(sample) <= RANKING_ROWS:
        return Deviations.resistant(program, sample)
    rivals = [_without_spikes(program, sample)]
    if rivals[0].program.size < program.size or rivals[0].gross().any():
        rough = (Deviations.of(other, sample) for other in simpler)
        rivals += [
            _without_spikes(r.program, sample) for r in rough if r.outweigh_the_rest(r.gross())
        ]
    if len(rivals) == 1:
        return rivals[0]
    judge = Judge(columns_of(program), sample, rules, np.random.default_rng(0))
    fits = Fitter().fit([rival.program for rival in rivals], sample, steps=0)
    return rivals[np.argmin(list(map(judge.description_length, fits)))]


def _without_spikes(program: Program, sample: Sample) -> Deviations:
    """A row in a spike has a constant to itself, for which the other rows have no use."""
    loose = loosen(program)
    others = np.flatnonzero(leverages(loose, sample) < _OWN_CONSTANT)
    if 0 < len(others) < len(sample):
        ((program, _),) = specialize([loose], sample.take(others), Fitter(), len(others))
    return Deviations.resistant(program, sample)
