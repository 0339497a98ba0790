"""Take off the spikes and special cases that a formula has grown through single rows."""

import numpy as np

from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.model.candidate import Candidate
from polyfunc.search.moves.linearization import Linearization
from polyfunc.search.moves.specialize import specialize

_OWN_CONSTANT = 0.9  # the leverage of a row that has one


def without_patches(candidate: Candidate, sample: Sample, fitter: Fitter) -> Candidate | None:
    """As the other rows would have it, if some rows have a constant to themselves."""
    root = Linearization(candidate.canonical().program, sample)
    others = np.flatnonzero((root.basis**2).sum(axis=0) < _OWN_CONSTANT)
    if not len(sample) / 2 < len(others) < len(sample):
        return None
    ((program, loss),) = specialize([root.program], sample.take(others), fitter, len(others))
    return Candidate(program, loss, "drop a patch", candidate)
