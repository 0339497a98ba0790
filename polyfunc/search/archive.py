"""The best programs of all local searches, and the choice among them."""

import math
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter

from scipy import special

from polyfunc.language.program import Number, Program
from polyfunc.model.candidate import Candidate
from polyfunc.model.likelihood import Likelihood
from polyfunc.selection.entry import Entry
from polyfunc.selection.reference import ReferenceModel
from polyfunc.settings import settings


class Archive:
    """Keeps the best fit of each structure.

    Attributes:
        best: The answer so far. While the archive is empty it is the mean, with infinite lengths.
        best_law: The shortest description, even if the reference model's is shorter.
        likeliest: The same, even if the criterion does not accept its likelihood. Rows that it
            discounts may be what hides the law.
    """

    def __init__(self, mean: Candidate, likelihood: Likelihood) -> None:
        self._entries: dict[tuple[bytes, str], Entry] = {}
        self._laws: dict[tuple[bytes, str], Entry] = {}
        self.reference: ReferenceModel | None = None
        self.best = self.best_law = self.likeliest = Entry(mean, likelihood, math.inf, math.inf)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._entries.values())

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def is_lawless(self) -> bool:
        """Whether no law is in sight, nor is one likely: even the smooth surface fits loosely."""
        return bool(self.reference and self.reference.is_noisy and self.best.is_model)

    def enter(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self.likeliest = min(self.likeliest, entry, key=attrgetter("as_law"))
            if not entry.is_accepted:
                continue
            if self.reference:
                entry = entry._replace(length=self.reference.length(entry))
            key = entry.candidate.program.code, entry.name
            self._laws[key] = min(entry, self._laws.get(key, entry), key=attrgetter("as_law"))
            if entry.length < (self._entries[key].length if key in self._entries else math.inf):
                self._entries[key] = entry
            self.best_law = min(self.best_law, entry, key=attrgetter("as_law"))
        self.best = self._chosen() if self else self.best

    def _chosen(self) -> Entry:
        """Whether there is a relation is for all the formulas together to say, then its form."""
        best = min(self, key=attrgetter("length"))
        laws = [e for e in self if not isinstance(e.candidate.program, Number) and not e.is_model]
        if laws and -special.logsumexp([-law.length for law in laws]) < best.length:
            return min(laws, key=attrgetter("length"))
        return best

    def compare_with(self, reference: ReferenceModel) -> None:
        """Have it measure all entries, past and future."""
        entries, self._entries, self.reference = list(self), {}, reference
        self.enter(entries)

    def near_front(self) -> list[Candidate]:
        """The programs that no cheaper one describes the data much better than."""
        kept, least = [], math.inf
        for entry in sorted(self._laws.values(), key=lambda entry: entry.candidate.program.cost):
            least = min(least, entry.as_law)
            if entry.as_law < least + settings.rivals.near_miss:
                kept.append(entry.candidate)
        return kept

    def front(self, size: Callable[[Program], int] = attrgetter("size")) -> list[Entry]:
        """The very best, and each other size's best if it fits better than all smaller ones."""
        of_size: dict[int, Entry] = {}
        order = attrgetter("length" if self.best.is_model else "as_law")
        for entry in [self.best, *sorted(self, key=order)] if self else []:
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
        kept = dict.fromkeys([self.best.candidate, *self.near_front(), *models])
        return [candidate.canonical() for candidate in kept]
