"""Compatibility rules: which programs a search may build.

Types are the first rule, and `Call` enforces them as it is built. The rest are here.
"""

import math
from dataclasses import dataclass

from polyfunc.language.program import Program
from polyfunc.language.types import Type


@dataclass(frozen=True)
class Rules:
    """Limits on the programs that a search keeps.

    Attributes:
        max_size: The most nodes.
        max_nesting: The most functions inside one another.
    """

    max_size: int = 60
    max_nesting: int = 2

    def admits(self, program: Program, slack: float = 1.0) -> bool:
        """Whether a program obeys the rules, with `slack` times the room for its nodes."""
        return (
            program.type is Type.NUMBER
            and program.size <= slack * self.max_size
            and program.nesting <= self.max_nesting
            and math.isfinite(sum(program.parameters))
        )
