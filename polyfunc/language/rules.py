"""Compatibility rules: which programs a search may build.

Types are the first rule, and `Call` enforces them as it is built. The rest are here.
"""

import math
from dataclasses import dataclass
from functools import cached_property

from polyfunc.language.primitive import Primitive
from polyfunc.language.program import SUMS, Program, bits
from polyfunc.language.standard import STANDARD
from polyfunc.language.types import Type


@dataclass(frozen=True)
class Rules:
    """Limits on the programs that a search keeps.

    Attributes:
        max_size: The most nodes.
        max_nesting: The most functions inside one another.
        primitives: All that programs may call.
    """

    max_size: int = 60
    max_nesting: int = 2
    primitives: tuple[Primitive, ...] = STANDARD

    @cached_property
    def _forbidden(self) -> int:
        return ~(SUMS | bits(*set(self.primitives)))

    def admits_part(self, program: Program) -> bool:
        """Whether a program may stand somewhere inside an admitted one."""
        return not program.uses & self._forbidden and program.nesting <= self.max_nesting

    def may_lead_to_admission(self, program: Program) -> bool:
        """Whether a child is worth fitting. Until it is specialized, it has spare constants."""
        return (
            program.type is Type.NUMBER
            and program.size <= 2 * self.max_size + 8
            and self.admits_part(program)
            and math.isfinite(sum(program.parameters))
        )

    def admits(self, program: Program) -> bool:
        return program.size <= self.max_size and self.may_lead_to_admission(program)

    def for_parts(self) -> "Rules":
        """The rules for a search whose columns are not the table's but programs over them."""
        return self
