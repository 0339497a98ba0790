"""Measure candidates from any local search on the one large sample that ranks them all."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter

from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.thresholds import place_thresholds
from polyfunc.language.parser import canonical_form
from polyfunc.language.program import LOOKUPS, Number, Parameter
from polyfunc.model.candidate import GUESS, UNNAMED, Candidate
from polyfunc.model.fit import at_constants, maximize, rows_near
from polyfunc.model.likelihood import Likelihood
from polyfunc.search.constraints import ConstraintCheck
from polyfunc.search.moves.specialize import specialize
from polyfunc.search.moves.unpatch import without_patches
from polyfunc.search.population import front_of
from polyfunc.selection.criterion import Criterion
from polyfunc.selection.entry import Entry
from polyfunc.selection.noise import alternatives
from polyfunc.settings import settings
from polyfunc.stats.constants import Constants

_STEPS, _UNSPECIALIZED_STEPS, _TOLERANCE = 3, 25, 1e-6
_WORK_PER_KIND, _WORK_PER_ROW = 1e5, 60


@dataclass(frozen=True)
class Ranking:
    """Turns candidates into entries. Those that break the user's rules get none."""

    criterion: Criterion
    check: ConstraintCheck

    def laws(
        self, candidates: Iterable[Candidate], likelihood: Likelihood, fitter: Fitter
    ) -> list[Entry]:
        """Each at its simplest, unless it is to stay as it is written."""
        entries: list[Entry] = []
        for candidate in candidates:
            is_plain = not candidate.program.uses & LOOKUPS
            if candidate.form and candidate.form.name not in (GUESS, UNNAMED) and is_plain:
                candidate = self._special_case(candidate, likelihood, fitter)
            if candidate.form:
                entries += self._entry(candidate, likelihood, fitter, _UNSPECIALIZED_STEPS)
                continue
            rows = rows_near(candidate.program, self.criterion.sample, likelihood)
            # A model's tables come back on a warm start, and no law can be pinned around them.
            shared = candidate.program if is_plain else canonical_form(candidate.program)
            placed = place_thresholds(shared, rows)
            (simplest,) = specialize([placed], rows, fitter, len(rows))
            entries += self._entry(candidate.refitted(*simplest), likelihood, fitter, _STEPS)
        return entries

    def _special_case(self, shape: Candidate, likelihood: Likelihood, fitter: Fitter) -> Candidate:
        """A standard shape without a phase of 0, say, where the rows leave no doubt of it."""
        sample, prior = self.criterion.sample, settings.prior
        count = len(Constants(shape.program))
        # The canonical form unties constants, and would no longer be the shape.
        is_plain = count == len(shape.program.parameters)
        is_decided = is_plain and len(sample) >= prior.rows_for_special_cases
        if not (shape.form and (is_decided or shape.is_exact)):
            return shape
        rows = rows_near(shape.program, sample, likelihood)
        simplest = specialize([shape.canonical().program], rows, fitter, len(rows))[0]
        special = Candidate(*simplest, "specialize", shape.canonical())
        pins = count - len(special.program.parameters)
        if pins <= 0 or not special.program.args:
            return shape
        if not special.is_exact:
            special.form = shape.form._replace(cost=shape.form.cost + prior.special_case * pins)
        return special

    def under_other_noise(self, entries: Sequence[Entry], fitter: Fitter) -> list[Entry]:
        """The best of these and a few simpler ones, under likelihoods that may suit them better.

        A simpler one may be the law, and the best only the law with a patch for its noise.
        """
        if not entries or len(self.criterion.noise.costs) == 1:
            return []
        best, of = min(entries, key=attrgetter("as_law")), {e.candidate: e for e in entries}
        found = self._unpatched(best, fitter)
        if best.candidate.is_exact and best.likelihood.kind == self.criterion.noise.first.kind:
            return found
        size = best.candidate.program.size
        front = [c for c in front_of(list(of), "size") if c.program.size < size]
        close = sorted(of, key=lambda c: of[c].as_law)[
            : 1 + settings.rivals.rows // (len(self.criterion.sample) + 50)
        ]
        for candidate in dict.fromkeys(close + front[:: 1 + len(front) // settings.rivals.simpler]):
            found += self._refits(of[candidate], fitter)
        leader = min([best, *found], key=attrgetter("as_law"))
        return found + ([] if leader is best else self._refits(leader, fitter))

    def _unpatched(self, entry: Entry, fitter: Fitter) -> list[Entry]:
        """Rows that a patch explains may be likelier as outliers."""
        if entry.candidate.program.uses & LOOKUPS:
            return []
        strays = self.criterion.noise.with_strays
        bare = strays and without_patches(entry.candidate, self.criterion.sample, fitter)
        return self.laws([bare], strays, fitter) if bare and strays else []

    def _refits(self, entry: Entry, fitter: Fitter) -> list[Entry]:
        sample, noise = self.criterion.sample, self.criterion.noise
        fitter.work += len(noise.costs) * (_WORK_PER_KIND + _WORK_PER_ROW * len(sample))
        fitted = at_constants(entry.candidate.program, sample, entry.likelihood)
        others = alternatives(fitted, sample, noise) if fitted else []
        return [new for other in others for new in self.laws([entry.candidate], other, fitter)]

    def _entry(
        self, candidate: Candidate, likelihood: Likelihood, fitter: Fitter, steps: int
    ) -> list[Entry]:
        candidate = self.check.anchored(candidate)
        criterion, program = self.criterion, self.check.amended(candidate.program)
        if isinstance(program, Number):  # the constant is always the fitted one
            program = Parameter(program.value)
        fitted = maximize(program, criterion.sample, likelihood, fitter, steps, _TOLERANCE)
        if fitted is None or not self.check.admits(fitted.program):
            return []
        left = fitted.likelihood.unexplained(criterion.sample, fitted.predicted)
        candidate = candidate.refitted(fitted.program, left * criterion.sample.spread)
        length = criterion.length(fitted, candidate.form).total
        if not math.isfinite(length):
            return []
        return [Entry(candidate, fitted.likelihood, length, length, criterion.accepts(fitted))]
