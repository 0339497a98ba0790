"""The programs that a local search has fitted, and which of them to transform next."""

import math
from bisect import bisect_right
from collections.abc import Callable
from operator import attrgetter

import numpy as np

from polyfunc.fitting.sample import Sample
from polyfunc.model.candidate import Candidate
from polyfunc.settings import settings

_PRICES = np.geomspace(1e-4, 10, 40)


class Population:
    """Keeps the best fit of each structure to one sample. It always has the mean."""

    def __init__(self, sample: Sample, is_mean_a_root: bool = True) -> None:
        self._rows, self._least_price = len(sample), 3 / len(sample)
        self._by_code: dict[bytes, Candidate] = {}
        self._by_loss: dict[int, Candidate] = {}
        self._waiting: dict[bytes, Candidate] = {}
        self._mean = Candidate.mean_of(sample)
        self._front = [self._mean]
        self.add(self._mean)
        if not is_mean_a_root:
            self._waiting.clear()

    def add(self, candidate: Candidate) -> None:
        code = candidate.program.code
        known = self._by_code.get(code)
        if known and known.log_loss < candidate.log_loss + 0.01:
            return
        self._by_code[code] = candidate
        self._front = front_of([*self._front, candidate], "cost")
        place = round(candidate.log_loss / settings.roots.same_loss)
        twin = self._by_loss.get(place)
        if twin and twin.program.cost <= candidate.program.cost:
            return
        if twin:
            self._waiting.pop(twin.program.code, None)
        self._by_loss[place] = self._waiting[code] = candidate

    def front(self, measure: str = "cost") -> list[Candidate]:
        """The programs that none of less cost (or size) fits as well, in that order."""
        if measure == "cost":
            return self._front
        return front_of(list(self._by_code.values()), measure)

    def contenders(self, measure: str) -> list[Candidate]:
        """Those on the front that are short, or nearly the best at some price of the measure."""
        front = self.front(measure)
        places = np.array([getattr(member.program, measure) for member in front])
        losses = np.array([member.log_loss for member in front])
        scores = losses + _PRICES[:, None] * places
        shortfalls = (scores - scores.min(axis=1, keepdims=True)).min(axis=0) * self._rows / 2
        return [
            member
            for member, shortfall in zip(front, shortfalls, strict=True)
            if shortfall < settings.rivals.near_miss or member.program.size <= settings.roots.short
        ]

    def runners_up(self) -> list[Candidate]:
        """The best few that chance alone may have kept off the front."""
        price = 2 / self._rows
        limit = self.best(price).score(price) + settings.rivals.close * price
        close = [each for each in self._by_loss.values() if each.score(price) < limit]
        return sorted(close, key=lambda each: each.score(price))[: settings.rivals.runners_up]

    def best(self, price: float) -> Candidate:
        return min(self._front, key=lambda candidate: candidate.score(price))

    def price(self, share: float) -> float:
        """The fall in log loss that a nat of cost must bring.

        It is this share of the best program's fall per nat, and at least what chance would bring.
        """
        best = self.best(max(self._least_price, 0.02))
        fall = (self._mean.log_loss - best.log_loss) / (best.program.cost + 10)
        return max(share * fall, self._least_price)

    def next_root(self, share: float | None) -> Candidate | None:
        """Take the best waiting program at this share of the price or, with None, a cheap one."""
        price = self.price(1.0 if share is None else share)
        order = self._delay(price) if share is None else lambda waiting: waiting.score(price)
        root = min(self._waiting.values(), key=order, default=None)
        if root:
            del self._waiting[root.program.code]
        return root

    def _delay(self, price: float) -> Callable[[Candidate], float]:
        """Favours programs that are cheap, and little worse than any as cheap as they are."""
        costs = [member.program.cost for member in self._front]

        def delay(candidate: Candidate) -> float:
            cost = candidate.program.cost
            rival = self._front[bisect_right(costs, cost) - 1]
            return (
                (candidate.log_loss - rival.log_loss) / price
                + settings.roots.delay_per_cost * cost
                + settings.roots.delay_if_vague
                * math.exp((candidate.log_loss - self._mean.log_loss) / 2)
            )

        return delay


def front_of(candidates: list[Candidate], measure: str) -> list[Candidate]:
    front: list[Candidate] = []
    for candidate in sorted(candidates, key=attrgetter(f"program.{measure}", "loss")):
        if not front or candidate.log_loss < front[-1].log_loss - settings.roots.same_loss:
            front.append(candidate)
    return front
