"""What a user may ask of a formula, in the terms of the language."""

from dataclasses import dataclass

from polyfunc.language.program import Call, Column, Number, Power, Program, columns_of

ROOT = "sqrt"


@dataclass(frozen=True)
class Restrictions:
    """Limits on a program's form, which it checks, and on its values, which take data to check.

    Attributes:
        required: Columns that it must read.
        excluded: The names of columns that it must not read.
        nestings: Names of functions, as (outer, inner), that must not be nested at any depth.
        sign: 1 if it must never be below zero, -1 if never above.
        directions: Columns, each with 1 if it must never fall as that rises, -1 if never rise.
    """

    required: tuple[Column, ...] = ()
    excluded: frozenset[str] = frozenset()
    nestings: frozenset[tuple[str, str]] = frozenset()
    sign: int = 0
    directions: tuple[tuple[Column, int], ...] = ()

    @property
    def limits_values(self) -> bool:
        return bool(self.sign or self.directions)

    def admit_part(self, program: Program) -> bool:
        if self.excluded and any(column.name in self.excluded for column in columns_of(program)):
            return False
        return not self.nestings or self._nests_well(program, ())

    def missing_from(self, program: Program) -> list[Column]:
        read = {column.name for column in columns_of(program)}
        return [column for column in self.required if column.name not in read]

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
