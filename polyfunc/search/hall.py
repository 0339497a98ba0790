"""The best programs of all expeditions."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from polyfunc.search.archive import Candidate

_NEAR_MISS = 10.0  # nats


class Entry(NamedTuple):
    """A candidate, fitted to the ranking rows, with its description length on them."""

    length: float
    candidate: Candidate


class Hall:
    """Keeps the best fit of each structure.

    Attributes:
        best: While the hall is empty, this is the mean, with an infinite length.
    """

    def __init__(self, mean: Candidate) -> None:
        self._entries: dict[bytes, Entry] = {}
        self.best = Entry(math.inf, mean)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries.values())

    def __len__(self) -> int:
        return len(self._entries)

    def enter(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            code = entry.candidate.program.code
            if code not in self._entries or entry.length < self._entries[code].length:
                self._entries[code] = entry
            if entry.length < self.best.length:
                self.best = entry

    def near_front(self) -> list[Candidate]:
        """The programs that no cheaper one describes the data much better than."""
        kept, least = [], math.inf
        for entry in sorted(self, key=lambda entry: entry.candidate.program.cost):
            least = min(least, entry.length)
            if entry.length < least + _NEAR_MISS:
                kept.append(entry.candidate)
        return kept
