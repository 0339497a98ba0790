"""What a user may ask of a formula, in the terms of the language."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from polyfunc.language.history import Change, Lag, Reading
from polyfunc.language.loops import Element, Recurrence, Vector
from polyfunc.language.program import Call, Column, Number, Power, Program, columns_of
from polyfunc.language.template import Template

ROOT = "sqrt"


@dataclass(frozen=True)
class Restrictions:
    """Limits on a program's form, which it checks, and on its values, which take data to check.

    Attributes:
        origins: What `origins_of` gives for each input, by its name.
        required: The names of columns that it must read, each with an input that does.
        excluded: The names of columns that it must not read.
        nestings: Names of functions, as (outer, inner), that must not be nested at any depth.
        sign: 1 if it must never be below zero, -1 if never above.
        directions: Columns, each with 1 if it must never fall as that rises, -1 if never rise.
        curvatures: Columns, each with 1 if it must be convex in that, -1 if concave.
        ranges: Columns, each with a range that widens that of the data for all these rules.
        anchors: Points, which may leave columns open, each with the value that it must have there.
        plateaus: Columns along which it must level off as they grow.
        decays: Columns along which it must tend to zero.
        template: One of which it must be a whole.
    """

    origins: Mapping[str, frozenset[str]] = field(default_factory=dict, compare=False)
    required: tuple[tuple[str, Column], ...] = ()
    excluded: frozenset[str] = frozenset()
    nestings: frozenset[tuple[str, str]] = frozenset()
    sign: int = 0
    directions: tuple[tuple[Column, int], ...] = ()
    curvatures: tuple[tuple[Column, int], ...] = ()
    ranges: tuple[tuple[Column, float, float], ...] = ()
    anchors: tuple[tuple[Mapping[Column, float], float], ...] = ()
    plateaus: tuple[Column, ...] = ()
    decays: tuple[Column, ...] = ()
    template: Template | None = None

    @property
    def limits_values(self) -> bool:
        return bool(self.sign or self._varied)

    @cached_property
    def _varied(self) -> frozenset[str]:
        """The names of the columns that the checks of its values must vary."""
        columns = [column for column, _ in (*self.directions, *self.curvatures)]
        columns += [column for column, _, _ in self.ranges]
        columns += [column for point, _ in self.anchors for column in point]
        return frozenset(column.name for column in (*columns, *self.plateaus, *self.decays))

    def admit_part(self, program: Program) -> bool:
        return (
            (not self.excluded or self.excluded.isdisjoint(self._read_by(program)))
            and (not self.nestings or self._nests_well(program, ()))
            and not (self._varied and any(map(self._evades_probes, program.nodes())))
        )

    def missing_from(self, program: Program) -> list[Column]:
        read = self._read_by(program) if self.required else set()
        return [column for name, column in self.required if name not in read]

    def _read_by(self, program: Program) -> set[str]:
        return {name for c in columns_of(program) for name in self.origins.get(c.name, (c.name,))}

    def _evades_probes(self, node: Program) -> bool:
        """Whether it follows a column that must be varied, in a way that no probe can vary."""
        how = getattr(node, "definition", None)
        if isinstance(how, Reading) and how.vector is None:
            return True
        is_indirect = isinstance(node, Element | Recurrence) or isinstance(how, Change | Reading)
        return is_indirect and not self._varied.isdisjoint(self._read_by(node))

    def _nests_well(self, node: Program, outers: tuple[str, ...]) -> bool:
        if name := _function_name(node):
            if any((outer, name) in self.nestings for outer in outers):
                return False
            outers = (*outers, name)
        return all(self._nests_well(arg, outers) for arg in node.args)


def _function_name(node: Program) -> str | None:
    if isinstance(node, Power) and isinstance(node.exponent, Number):
        return ROOT if node.exponent.value % 1 == 0.5 else None
    return node.primitive.name if isinstance(node, Call) else None


def vector_of(column: Column) -> Vector | None:
    """The vector that it is an element or a reading of."""
    return getattr(column if isinstance(column, Element) else column.definition, "vector", None)


def origins_of(column: Column) -> frozenset[str]:
    """The names of the table's columns, vectors and readers that it is made from."""
    if isinstance(column.definition, Lag | Change):
        return origins_of(column.definition.source)
    if vector := vector_of(column):
        return frozenset({column.name, vector.name}).union(*map(origins_of, vector.columns))
    return frozenset({column.name})
