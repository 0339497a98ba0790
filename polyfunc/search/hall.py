"""The best programs of all expeditions."""

import math
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

from polyfunc.language.program import Program
from polyfunc.search.archive import Candidate
from polyfunc.search.critic import Critic

_NEAR_MISS = 10.0  # nats


class Entry(NamedTuple):
    """A candidate, fitted to the ranking rows.

    Attributes:
        as_law: Its description length on those rows.
        length: The same, unless a critic takes it for a mere model. The least is chosen.
    """

    candidate: Candidate
    as_law: float
    length: float

    @property
    def is_model(self) -> bool:
        return self.length != self.as_law


class Hall:
    """Keeps the best fit of each structure.

    Attributes:
        best, best_law: By each of the two lengths. While the hall is empty, they are the mean,
            with infinite lengths.
    """

    def __init__(self, mean: Candidate) -> None:
        self._entries: dict[bytes, Entry] = {}
        self.critic: Critic | None = None
        self.best = self.best_law = Entry(mean, math.inf, math.inf)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries.values())

    def __len__(self) -> int:
        return len(self._entries)

    def enter(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if self.critic:
                entry = entry._replace(length=self.critic.length(entry.candidate, entry.as_law))
            code = entry.candidate.program.code
            if code not in self._entries or entry.length < self._entries[code].length:
                self._entries[code] = entry
            self.best = min(self.best, entry, key=attrgetter("length"))
            self.best_law = min(self.best_law, entry, key=attrgetter("as_law"))

    def appoint(self, critic: Critic) -> None:
        """Have it measure all entries, past and future."""
        entries, self._entries, self.critic = list(self), {}, critic
        self.best = self.best._replace(length=math.inf)
        self.enter(entries)

    def near_front(self) -> list[Candidate]:
        """The programs that no cheaper one describes the data much better than."""
        kept, least = [], math.inf
        for entry in sorted(self, key=lambda entry: entry.candidate.program.cost):
            least = min(least, entry.as_law)
            if entry.as_law < least + _NEAR_MISS:
                kept.append(entry.candidate)
        return kept

    def front(self, size: Callable[[Program], int] = attrgetter("size")) -> list[Entry]:
        """The very best, and each other size's best if it fits better than all smaller ones."""
        of_size: dict[int, Entry] = {}
        for entry in sorted([self.best, *self] if self else [], key=attrgetter("length")):
            of_size.setdefault(size(entry.candidate.program), entry)
        front, loss = [], math.inf
        for _, entry in sorted(of_size.items()):
            if entry is self.best or entry.candidate.loss < loss:
                front.append(entry)
                loss = entry.candidate.loss
        return front

    def worth_keeping(self) -> list[Candidate]:
        """What another search would need to carry on, the best first."""
        models = [entry.candidate for entry in self.front()] if self.best.is_model else []
        return list(dict.fromkeys([self.best.candidate, *self.near_front(), *models]))
