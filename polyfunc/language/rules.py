"""Compatibility rules: which programs a search may build.

Types are the first rule, and `Call` enforces them as it is built. The rest are here.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from polyfunc.language.dimensions import Dimensions
from polyfunc.language.primitive import Primitive
from polyfunc.language.program import LOOKUPS, SUMS, Program, bits
from polyfunc.language.restrictions import Restrictions
from polyfunc.language.standard import STANDARD
from polyfunc.language.types import Type


@dataclass(frozen=True)
class Rules:
    """Limits on the programs that a search keeps.

    Attributes:
        max_size: The most nodes.
        max_nesting: The most functions inside one another.
        primitives: All that programs may call.
        dimensions: The table's units, if it has any.
        restrictions: The user's constraints, if there are any.
    """

    max_size: int = 60
    max_nesting: int = 2
    primitives: tuple[Primitive, ...] = STANDARD
    dimensions: Dimensions | None = None
    restrictions: Restrictions | None = None

    def __getstate__(self) -> dict[str, object]:
        """Leave out `_forbidden`: a primitive's identifier holds in one process only."""
        return {name: value for name, value in vars(self).items() if name != "_forbidden"}

    @cached_property
    def _forbidden(self) -> int:
        return ~(SUMS | LOOKUPS | bits(*set(self.primitives)))

    def admits_part(self, program: Program) -> bool:
        """Whether a program may stand somewhere inside an admitted one."""
        return self._could_admit(program, is_whole=False)

    def may_lead_to_admission(self, program: Program) -> bool:
        """Whether a child is worth fitting. Until it is specialized, it has spare constants."""
        return (
            program.type is Type.NUMBER
            and program.size <= 2 * self.max_size + 8
            and math.isfinite(sum(program.parameters))
            and self._could_admit(program, is_whole=True)
        )

    def admits(self, program: Program) -> bool:
        """Whether its form obeys every rule. `search.constraints` checks its values."""
        return (
            program.size <= self.max_size
            and self.may_lead_to_admission(program)
            and not (self.restrictions and self.restrictions.missing_from(program))
            and (self.dimensions is None or self.dimensions.hold_for(program))
        )

    def for_parts(self) -> Rules:
        """The rules for a search whose columns are not the table's but programs over them."""
        nestings = self.restrictions and Restrictions(nestings=self.restrictions.nestings)
        return replace(self, dimensions=None, restrictions=nestings)

    def _could_admit(self, program: Program, is_whole: bool) -> bool:
        return (
            not program.uses & self._forbidden
            and program.nesting <= self.max_nesting
            and (self.restrictions is None or self.restrictions.admit_part(program))
            and (self.dimensions is None or self.dimensions.could_hold_for(program, is_whole))
        )
