"""Measure candidates from any expedition on the one large sample that ranks them all."""

import math
from collections.abc import Sequence

from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.thresholds import place_thresholds
from polyfunc.search.archive import Candidate
from polyfunc.search.description import Judge
from polyfunc.search.hall import Entry
from polyfunc.search.referee import Referee
from polyfunc.search.specialize import specialize


def rank(
    candidates: Sequence[Candidate],
    judge: Judge,
    referee: Referee,
    fitter: Fitter,
    are_models: bool = False,
) -> list[Entry]:
    """Entries for those that obey the rules: at their simplest, or with a model's weak terms."""
    sample = judge.sample
    programs = [place_thresholds(candidate.program, sample) for candidate in candidates]
    if not are_models:
        results = specialize(programs, sample, fitter, len(sample))
        candidates = [c.refitted(*result) for c, result in zip(candidates, results, strict=True)]
        programs = [candidate.program for candidate in candidates]
    amended = list(map(referee.amended, programs))
    fits = fitter.fit(amended, sample, steps=25 if are_models else 3, tolerance=1e-6)
    entries = [
        Entry(candidate.refitted(fit.program, fit.loss), length, length)
        for candidate, fit in zip(candidates, fits, strict=True)
        if (length := judge.description_length(fit)) < math.inf
    ]
    return [entry for entry in entries if referee.admits(entry.candidate.program)]
