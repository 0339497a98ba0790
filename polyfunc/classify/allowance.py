"""Divide one budget among the many fits that a classifier takes."""

from dataclasses import dataclass

from polyfunc.search.budget import Budget


@dataclass
class _Ledger:
    budget: Budget
    work: float = 0.0


@dataclass(frozen=True)
class Allowance:
    """The right to work until the share `end` of a budget is spent."""

    ledger: _Ledger
    end: float = 1.0

    @classmethod
    def of(cls, budget: Budget) -> "Allowance":
        return cls(_Ledger(budget))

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
        return self.ledger.budget.is_overdue()

    def spend(self, work: float) -> None:
        self.ledger.work += work

    def part(self, share: float) -> "Allowance":
        """This share of what is left."""
        return Allowance(self.ledger, self.spent + share * self.left)

    def essential(self) -> "Allowance":
        """For work that no rule can do without, which only a time limit cuts short."""
        return Allowance(self.ledger, float("inf"))
