"""Choose, among the smaller problems that the best formula shows, the one to work on next."""

from collections import Counter
from itertools import cycle, islice

import numpy as np

from polyfunc.fitting.sample import Sample
from polyfunc.language.program import ONE, ZERO
from polyfunc.model.candidate import Candidate
from polyfunc.schemes.links import EXPONENTIAL, LINKS
from polyfunc.search.peeling import Peeled, peel
from polyfunc.search.reduction import Reduction, reductions
from polyfunc.settings import settings


class Narrower:
    """Favours problems with few variables, few constants set aside, and few visits so far."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._visits: Counter[bytes] = Counter()
        self._links = cycle([EXPONENTIAL, *LINKS])

    def visit(self, reduction: Reduction) -> int:
        """Count a visit, and return how many came before it."""
        self._visits[_key(reduction)] += 1
        return self._visits[_key(reduction)] - 1

    def is_new(self, reduction: Reduction) -> bool:
        return not self._visits[_key(reduction)]

    def choose(self, guide: Candidate, rows: Sample, rng: np.random.Generator) -> Reduction | None:
        # How far a formula's slopes can be trusted is unknown, so the tolerances are random.
        tries = settings.reductions.tries
        tolerances = guide.loss * 10 ** rng.uniform(-0.5, 3, 2 * tries)
        tolerances = tolerances.clip(max=settings.reductions.widest_tolerance * rows.spread)
        rivals = _furthest(Peeled(ZERO, ONE, guide.program), rows, tolerances[:tries])
        peeled = {peel(guide.program, rng): tolerance for tolerance in tolerances[tries:]}
        for formula, tolerance in peeled.items():
            rivals += _furthest(formula, rows, np.array([tolerance]))
        return min(filter(self._is_smaller, rivals), key=self._delay, default=None)

    def inside_a_link(self, guide: Candidate, rows: Sample) -> tuple[Reduction, Sample] | None:
        """The surest of the problems, and its rows, with the next outer function undone."""
        tolerance = min(
            settings.reductions.sure * guide.loss,
            settings.reductions.widest_tolerance * rows.spread,
        )
        for surest in _furthest(Peeled(ZERO, ONE, guide.program), rows, np.array([tolerance])):
            reduced = surest.sample(rows)
            problems = (surest.through(link, reduced) for link in islice(self._links, len(LINKS)))
            return next(filter(None, problems), None)
        return None

    def _is_smaller(self, reduction: Reduction) -> bool:
        return 0 < len(reduction.variables) < self._width + (reduction.offset != ZERO)

    def _delay(self, reduction: Reduction) -> float:
        constants = len(reduction.offset.parameters) + len(reduction.scale.parameters)
        unknowns = len(reduction.variables) + constants
        return self._visits[_key(reduction)] + settings.reductions.delay_per_unknown * unknowns


def _furthest(formula: Peeled, rows: Sample, tolerances: np.ndarray) -> list[Reduction]:
    """For each tolerance, the last problem before a step that the slopes do not bear out."""
    reached: dict[float, Reduction] = {}
    for error, reduction in reductions(formula, rows):
        tolerances = tolerances[tolerances >= error]
        if not len(tolerances):
            break
        reached.update(dict.fromkeys(tolerances, reduction))
    return list(reached.values())


def _key(reduction: Reduction) -> bytes:
    return b"".join(program.code for program in (reduction.offset, *reduction.variables))
