"""The programs that a search has fitted, and which of them to transform next."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from polyfunc.fitting.fitter import EXACT_LOSS
from polyfunc.language.program import Program

# Losses this close, in their logarithm, are taken for one function written in two ways.
_SAME_LOSS = 4e-4


@dataclass(eq=False)
class Candidate:
    """A fitted program, and the move that derived it from its parent."""

    program: Program
    loss: float
    move: str
    parent: "Candidate | None" = None
    log_loss: float = field(init=False)

    def __post_init__(self) -> None:
        self.log_loss = math.log(self.loss + EXACT_LOSS)

    @property
    def is_exact(self) -> bool:
        return self.loss < 100 * EXACT_LOSS

    def refitted(self, program: Program, loss: float) -> "Candidate":
        """This candidate after a fit to other rows, which may have simplified it."""
        if program.code == self.program.code:
            return Candidate(program, loss, self.move, self.parent)
        return Candidate(program, loss, "specialize", self)

    def score(self, price: float) -> float:
        """Lower is better, when a nat of cost is worth `price` in the logarithm of the loss."""
        return self.log_loss + price * self.program.cost


class Archive:
    """Keeps the best fit of each structure. Its losses all refer to one sample."""

    def __init__(self) -> None:
        self._by_code: dict[bytes, Candidate] = {}
        self._by_loss: dict[int, Candidate] = {}
        self._waiting: dict[bytes, Candidate] = {}

    def __iter__(self) -> Iterator[Candidate]:
        return iter(self._by_code.values())

    def add(self, candidate: Candidate) -> None:
        code = candidate.program.code
        known = self._by_code.get(code)
        if known and known.log_loss < candidate.log_loss + 0.01:
            return
        self._by_code[code] = candidate
        place = round(candidate.log_loss / _SAME_LOSS)
        twin = self._by_loss.get(place)
        if twin and twin.program.cost <= candidate.program.cost:
            return
        if twin:
            self._waiting.pop(twin.program.code, None)
        self._by_loss[place] = self._waiting[code] = candidate

    def best(self, price: float) -> Candidate:
        return min(self, key=lambda candidate: candidate.score(price))

    def next_root(self, price: float) -> Candidate | None:
        """Take the best program that has not been transformed yet."""
        root = min(self._waiting.values(), key=lambda c: c.score(price), default=None)
        return root and self._waiting.pop(root.program.code)

    def front(self) -> list[Candidate]:
        """The programs that no cheaper one fits as well, cheapest first."""
        front: list[Candidate] = []
        for candidate in sorted(self, key=lambda c: (c.program.cost, c.loss)):
            if not front or candidate.log_loss < front[-1].log_loss - _SAME_LOSS:
                front.append(candidate)
        return front
