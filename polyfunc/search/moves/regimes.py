"""Split the rows where a formula has a threshold, since unlike laws may hold on its two sides."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.sample import Sample
from polyfunc.language import standard
from polyfunc.language.program import Call, Column, Program, Threshold
from polyfunc.model.candidate import Candidate
from polyfunc.settings import settings


def boundary_of(programs: Sequence[Program]) -> Program | None:
    """`column > threshold`, for the column that these programs most often compare."""
    cuts = [
        node.args
        for program in programs
        for node in program.nodes()
        if tuple(map(type, node.args)) == (Column, Threshold)
    ]
    for column, _ in Counter(column for column, _ in cuts).most_common(1):
        places = [cut.value for own, cut in cuts if own == column and isinstance(cut, Threshold)]
        return Call(standard.greater, (column, Threshold(float(np.median(places)))))
    return None


def sides(boundary: Program, sample: Sample) -> tuple[Sample, Sample]:
    """The rows above and below it, but for the nearest: its place is not yet exact."""
    values, cut = (evaluate(arg, sample.columns) for arg in boundary.args)
    share, margin = np.mean(values <= cut), settings.reductions.margin
    low, high = np.quantile(values, np.clip([share - margin, share + margin], 0, 1))
    return sample.take(np.flatnonzero(values > high)), sample.take(np.flatnonzero(values <= low))


def by_cases(boundary: Program, above: Candidate, below: Candidate) -> Candidate:
    program = Call(standard.choose, (boundary, above.program, below.program))
    return Candidate(program, above.loss + below.loss, "join two regimes", above)
