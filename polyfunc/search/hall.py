"""The best programs of all expeditions, ranked on one large sample."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.thresholds import place_thresholds
from polyfunc.search.archive import Candidate
from polyfunc.search.description import Judge
from polyfunc.search.referee import Referee
from polyfunc.search.specialize import specialize

_NEAR_MISS = 10.0  # nats


class Entry(NamedTuple):
    """A candidate, fitted to the ranking rows, with its description length on them."""

    length: float
    candidate: Candidate


class Hall:
    """Keeps the best fit of each structure that obeys the rules."""

    def __init__(self, judge: Judge, referee: Referee, fitter: Fitter) -> None:
        self._judge, self._referee, self._fitter = judge, referee, fitter
        self._entries: dict[bytes, Entry] = {}
        self._nothing = Entry(math.inf, Candidate.mean_of(judge.sample))

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries.values())

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def best(self) -> Entry:
        """While nothing obeys the rules, this is the mean, with an infinite length."""
        return min(self, key=lambda entry: entry.length, default=self._nothing)

    def enter(self, candidates: Sequence[Candidate]) -> None:
        sample = self._judge.sample
        programs = [place_thresholds(candidate.program, sample) for candidate in candidates]
        simplest = specialize(programs, sample, self._fitter, len(sample))
        amended = [self._referee.amended(program) for program, _ in simplest]
        fits = self._fitter.fit(amended, sample, steps=2, tolerance=1e-6)
        for candidate, fit in zip(candidates, fits, strict=True):
            length, code = self._judge.description_length(fit), fit.start.code
            is_better = length < self._entries.get(code, self._nothing).length
            if is_better and self._referee.admits(fit.program):
                self._entries[code] = Entry(length, candidate.refitted(fit.program, fit.loss))

    def near_front(self) -> list[Candidate]:
        """The programs that no cheaper one describes the data much better than."""
        kept, least = [], math.inf
        for entry in sorted(self, key=lambda entry: entry.candidate.program.cost):
            least = min(least, entry.length)
            if entry.length < least + _NEAR_MISS:
                kept.append(entry.candidate)
        return kept
