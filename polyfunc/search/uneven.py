"""Choose again among close fits, where the noise turns out to grow with the value.

It does so in most measurements, and wherever numbers were saved to so many digits. A formula can
then earn a spurious term by following the noise of its largest rows.
"""

import math

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.search.archive import Candidate
from polyfunc.search.description import Judge
from polyfunc.search.hall import Entry, Hall
from polyfunc.search.ranking import rank
from polyfunc.search.referee import Referee

_FLOORS = (0.02, 0.1, 0.3, 0.6, 0.9)  # quantiles of the values, below which noise may level off
_DECISIVE = 10.0  # nats
_AS_CLOSE = 2.0  # a ratio of losses


def second_thoughts(hall: Hall, judge: Judge, referee: Referee) -> list[Entry]:
    """The law that beats the hall's best under such noise, if any, entered with that lead."""
    best, sample, fitter = hall.best, judge.sample, Fitter()
    if best.is_model or (sizes := sizes_of_errors(best.candidate, sample)) is None:
        return []
    weighted = judge.relative_to(sizes)
    (fit,) = fitter.fit([best.candidate.program], weighted.sample, steps=10)
    rivals = [rival for rival in hall.near_front() if rival.loss < _AS_CLOSE * best.candidate.loss]
    entries = rank(rivals, weighted, referee, fitter)
    if not (winner := min(entries, key=lambda entry: entry.as_law, default=None)):
        return []
    lead = weighted.description_length(fit) - winner.as_law
    (plain,) = fitter.fit([winner.candidate.program], sample, steps=25)
    if not 1 < lead < math.inf or plain.loss > _AS_CLOSE * best.candidate.loss:
        return []
    length = best.as_law - lead
    return [Entry(winner.candidate.refitted(plain.program, plain.loss), length, length)]


def sizes_of_errors(candidate: Candidate, sample: Sample) -> np.ndarray | None:
    """What the rows' errors are in proportion to. None if they may well be even."""
    if candidate.is_exact:
        return None
    predicted = evaluate(candidate.program, sample.columns)
    errors, values = sample.residuals(predicted), np.abs(sample.unit_weights * predicted)

    def length(sizes: np.ndarray) -> float:
        return float(len(sample) * np.log(np.linalg.norm(errors / sizes)) + np.log(sizes).sum())

    floors = np.quantile(values, _FLOORS)
    sizes = min((np.hypot(values, floor) for floor in floors[floors > 0]), key=length, default=None)
    if sizes is None or not length(sizes) < length(np.ones(len(sample))) - _DECISIVE:
        return None
    return sizes
