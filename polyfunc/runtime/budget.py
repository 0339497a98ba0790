"""How long a fit may go on, and how that is divided among its parts."""

import math
import time
from dataclasses import dataclass, field, replace
from typing import Any

# Work is counted in units of about a nanosecond on one core.
WORK_PER_SECOND = 1e9
WORK_PER_EFFORT = 3e9
_GRACE_SECONDS = 0.2
_LEAST_SECONDS = 0.05  # for a part whose time was gone before it began


@dataclass
class Meter:
    """The work done so far, which a budget shares with its parts."""

    work: float = 0.0


@dataclass
class Budget:
    """Either effort, which is counted and so repeatable, or seconds, which replace it.

    It can be pickled, and a time limit then holds on any machine whose wall clock agrees.

    Attributes:
        end: The share of the whole at which this part of it is spent.
        cutoff: The share of a time limit at which even essential work must stop.
    """

    effort: float = 1.0
    seconds: float | None = None
    started: float = field(default_factory=lambda: time.perf_counter())
    end: float = 1.0
    cutoff: float = 1.03
    meter: Meter = field(default_factory=Meter)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"started": self.started + _wall_clock_offset()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, started=state["started"] - _wall_clock_offset())

    @property
    def is_timed(self) -> bool:
        return self.seconds is not None

    @property
    def size(self) -> float:
        """The whole budget as a multiple of the default."""
        if self.seconds is None:
            return self.effort
        return self.seconds * WORK_PER_SECOND / WORK_PER_EFFORT

    @property
    def work(self) -> float:
        """The most work that the whole budget allows."""
        return math.inf if self.is_timed else self.effort * WORK_PER_EFFORT

    @property
    def spent(self) -> float:
        """The share of the whole that has been used."""
        return self.share_spent(self.meter.work)

    @property
    def left(self) -> float:
        """The share of the whole that this part still has."""
        return max(self.end - self.spent, 0.0)

    @property
    def is_spent(self) -> bool:
        return self.spent >= self.end or self.is_overdue()

    def lanes(self, cores: int) -> int:
        """How many local searches go side by side. Under an effort, the cores must not matter."""
        return cores if self.is_timed else 1 + int(math.sqrt(self.effort))

    def share_spent(self, work: float, reserve: float = 0.0) -> float:
        """The share used after this much work, with `reserve` work still to come on the clock."""
        return work / self.work if self.seconds is None else self._elapsed(reserve) / self.seconds

    def is_overdue(self, reserve: float = 0.0) -> bool:
        """Whether doing `reserve` more work would pass a time limit's cutoff."""
        if self.seconds is None:
            return False
        return self._elapsed(reserve) > self.cutoff * self.seconds + _GRACE_SECONDS

    def spend(self, work: float) -> None:
        self.meter.work += work

    def until(self, end: float) -> Budget:
        """The part that lasts until this share of the whole is spent."""
        return replace(self, end=end)

    def part(self, share: float) -> Budget:
        """This share of what is left."""
        return self.until(self.spent + share * self.left)

    def essential(self) -> Budget:
        """For work that no result can do without, which only a time limit cuts short."""
        return self.until(math.inf)

    def apart(self) -> Budget:
        """The same part, with its own count of work from here on."""
        return replace(self, meter=replace(self.meter))

    def rest(self) -> Budget:
        """What is left of this part, as a whole budget that begins now."""
        if self.seconds is None:
            return Budget(self.effort * self.left)
        return Budget(self.effort, max(self.seconds * self.left, _LEAST_SECONDS))

    def _elapsed(self, reserve: float) -> float:
        return time.perf_counter() - self.started + reserve / WORK_PER_SECOND


def _wall_clock_offset() -> float:
    return time.time() - time.perf_counter()
