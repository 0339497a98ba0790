"""How long a search may go on."""

import math
import time
from dataclasses import dataclass, field

# Work is counted in units of about a nanosecond on one core.
WORK_PER_EFFORT = 3e9


@dataclass
class Budget:
    """Either effort, which is counted and so repeatable, or seconds, which replace it."""

    effort: float = 1.0
    seconds: float | None = None
    started: float = field(default_factory=time.perf_counter)

    @property
    def size(self) -> float:
        """The budget as a multiple of the default."""
        return self.effort if self.seconds is None else self.seconds * 1e9 / WORK_PER_EFFORT

    @property
    def work(self) -> float:
        return self.effort * WORK_PER_EFFORT if self.seconds is None else math.inf

    def lanes(self, jobs: int) -> int:
        """How many trips go side by side. Under an effort, it must not depend on the cores."""
        return jobs if self.seconds else 1 + int(math.sqrt(self.effort))

    def share_spent(self, work: float, reserve: float = 0.0) -> float:
        """The share used after this much work, with `reserve` work still to come on the clock."""
        if self.seconds is None:
            return work / self.work
        return (time.perf_counter() - self.started + reserve / 1e9) / self.seconds

    def is_overdue(self, reserve: float = 0.0) -> bool:
        """Whether doing `reserve` more work would break the time limit and its small allowance."""
        elapsed = time.perf_counter() - self.started + reserve / 1e9
        return self.seconds is not None and elapsed > 1.03 * self.seconds + 0.2
