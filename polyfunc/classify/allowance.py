"""Divide one budget among the many fits that a classifier takes."""

import time
from dataclasses import dataclass, replace
from typing import Any

from polyfunc.runtime.budget import WORK_PER_EFFORT, Budget

# Shares of a time limit. What is left after them goes to drafting and judging the rule.
_LAST_OPTIONAL, _LAST_ESSENTIAL = 0.8, 0.9
_OVERDRAFT = 3.0


@dataclass
class _Ledger:
    budget: Budget
    work: float = 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        """Only the wall clock means the same to another machine."""
        return _received, (self.budget, self.work, _clock_offset())


def _received(budget: Budget, work: float, senders_offset: float) -> _Ledger:
    started = budget.started + senders_offset - _clock_offset()
    return _Ledger(replace(budget, started=started), work)


def _clock_offset() -> float:
    return time.time() - time.perf_counter()


@dataclass(frozen=True)
class Allowance:
    """The right to work until the share `end` of a budget is spent."""

    ledger: _Ledger
    end: float = 1.0

    @classmethod
    def of(cls, budget: Budget) -> "Allowance":
        return cls(_Ledger(budget), 1.0 if budget.seconds is None else _LAST_OPTIONAL)

    @property
    def is_timed(self) -> bool:
        return self.ledger.budget.seconds is not None

    @property
    def spent(self) -> float:
        return self.ledger.budget.share_spent(self.ledger.work)

    @property
    def left(self) -> float:
        return max(self.end - self.spent, 0.0)

    @property
    def is_spent(self) -> bool:
        return self.spent >= self.end or self.is_overdue

    @property
    def is_overdue(self) -> bool:
        """Whether even essential work must stop."""
        seconds = self.ledger.budget.seconds
        return seconds is not None and self.spent > _LAST_ESSENTIAL + 0.1 / seconds

    @property
    def is_overdrawn(self) -> bool:
        """Whether essential work has taken several times the budget, and the default one."""
        return self.ledger.work > _OVERDRAFT * max(self.ledger.budget.size, 1) * WORK_PER_EFFORT

    def spend(self, work: float) -> None:
        self.ledger.work += work

    def part(self, share: float) -> "Allowance":
        """This share of what is left."""
        return Allowance(self.ledger, self.spent + share * self.left)

    def apart(self) -> "Allowance":
        """The same right, with its own count of work from here on."""
        return Allowance(replace(self.ledger), self.end)

    def essential(self) -> "Allowance":
        """For work that no rule can do without, which only a time limit cuts short."""
        return Allowance(self.ledger, float("inf"))
