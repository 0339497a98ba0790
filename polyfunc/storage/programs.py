"""Programs as nested lists, such as `["product", ["fitted", 2.5], ["column", "x"]]`.

Columns and primitives go by name. Reading checks all that the kernels take on trust.
"""

import copy
import json
from collections.abc import Iterable
from typing import Any

from polyfunc.data.structure import MOST_ELEMENTS
from polyfunc.language.history import Change, Lag, Reading
from polyfunc.language.loops import Element, Fold, Index, Kind, Recurrence, Vector
from polyfunc.language.optional import OPTIONAL
from polyfunc.language.primitive import Primitive
from polyfunc.language.program import (
    LOOP_VARIABLE,
    Call,
    Column,
    Constant,
    Level,
    Lookup,
    Number,
    Parameter,
    Power,
    Product,
    Program,
    Recognized,
    Sum,
    Threshold,
)
from polyfunc.language.types import Type
from polyfunc.storage.values import number, read_array, write_array

MAX_DEPTH = 160
MAX_NODES = 20_000

_KINDS = {kind.word: kind for kind in Kind}


class ProgramWriter:
    """Writes programs, and notes the `custom` primitives and readers that they need."""

    def __init__(self, own: list[Column]) -> None:
        self._own = own
        self.custom: dict[str, None] = {}

    def __call__(self, node: Program) -> list[Any]:
        if isinstance(node, Column):
            return self._column(node)
        if isinstance(node, Number):
            return _number(node)
        if isinstance(node, Lookup):
            parts = self(node.population), self(node.column), write_array(node.values)
            return ["lookup", *parts, number(node.spread), number(node.freedom)]
        args = [self(arg) for arg in node.args]
        if isinstance(node, Call):
            if node.primitive in OPTIONAL.values():  # a user's primitive may have its name
                return ["optional", node.primitive.name, *args]
            if not node.primitive.built_in:
                self.custom[node.primitive.name] = None
            return ["call", node.primitive.name, *args]
        if isinstance(node, Fold):
            return ["loop", node.kind.word, node.turns.start, node.turns.stop, *args]
        if isinstance(node, Recurrence):
            return ["smooth" if node.averages else "accumulate", *args]
        return [{Sum: "sum", Product: "product", Power: "power", Index: "index"}[type(node)], *args]

    def _column(self, column: Column) -> list[Any]:
        how = column.definition
        if isinstance(column, Element):
            return ["window" if column.vector.is_window else "element", column.name, column.back]
        if isinstance(how, Lag):
            return ["lag", self(how.source), how.steps]
        if isinstance(how, Change):
            return [how.word, self(how.source)]
        if isinstance(how, Reading):
            self.custom[how.reader.name] = None
            return ["read", how.reader.name, how.vector.name if how.vector else None]
        own = self._own[column.index]
        if column.type is Type.NUMBER and (column.fill, column.has_gaps) != (
            own.fill,
            own.has_gaps,
        ):
            return ["fillna", column.name, column.fill]
        return ["column", column.name]


def _number(node: Number) -> list[Any]:
    if isinstance(node, Level):
        return ["level", node.label]
    if isinstance(node, Parameter):
        tag = "recognized" if isinstance(node, Recognized) else "fitted"
        return [tag, number(node.value), *([node.name, node.tie] if node.name or node.tie else [])]
    return ["threshold" if isinstance(node, Threshold) else "constant", number(node.value)]


class ProgramReader:
    """Reads programs over a table's `own` columns and the `computed` ones."""

    def __init__(
        self, own: list[Column], computed: Iterable[Column], primitives: Iterable[Primitive]
    ) -> None:
        write = ProgramWriter(own)
        self._columns = {json.dumps(write(column)): column for column in (*own, *computed)}
        self._primitives = {primitive.name: primitive for primitive in primitives}
        self._nodes = 0

    def __call__(self, saved: list[Any]) -> Program:
        self._nodes = 0
        program = self._node(saved, 0)
        if program.uses & LOOP_VARIABLE:
            raise ValueError("a loop's variable stands outside any loop")
        return program

    def _node(self, saved: list[Any], depth: int) -> Program:
        self._nodes += 1
        if depth > MAX_DEPTH or self._nodes > MAX_NODES:
            raise ValueError(f"a formula may be {MAX_DEPTH} deep and have {MAX_NODES:,} nodes")

        def numbers(args: list[Any]) -> tuple[Program, ...]:
            programs = tuple(self._node(arg, depth + 1) for arg in args)
            if not programs or any(program.type is not Type.NUMBER for program in programs):
                raise TypeError(f"{saved[0]} takes numbers")
            return programs

        match saved:
            case ["constant", value]:
                return Constant(float(value))
            case ["threshold", value]:
                return Threshold(float(value))
            case ["fitted" | "recognized" as tag, value, *naming]:
                name, tie = naming or (None, 0)
                kind = Recognized if tag == "recognized" else Parameter
                return kind(float(value), name and str(name), range(MAX_NODES).index(tie))
            case ["lookup", population, column, values, spread, freedom]:
                center, category = (self._node(part, depth + 1) for part in (population, column))
                if not (
                    isinstance(center, Parameter) and center.name and isinstance(category, Column)
                ):
                    raise TypeError("a lookup takes a named constant and a column")
                table = read_array(values)
                if not category.levels or table.shape != (len(category.levels),):
                    raise ValueError("a lookup needs one value for each level of a category")
                return Lookup(center, category, table, float(spread), float(freedom))
            case ["sum", *args]:
                return Sum(numbers(args))
            case ["product", *args]:
                return Product(numbers(args))
            case ["power", base, exponent]:
                return Power(*numbers([base, exponent]))
            case ["smooth" | "accumulate" as tag, source, rate]:
                over, constant = numbers([source, rate])
                if isinstance(over, Element) or not isinstance(constant, Number):
                    raise TypeError("a recurrence takes a column and a constant")
                return Recurrence(over, constant, averages=tag == "smooth")
            case ["call", name, *args]:
                return Call(self._primitives[name], self._arguments(args, depth))
            case ["optional", name, *args]:
                return Call(OPTIONAL[name], numbers(args))
            case ["loop", word, int(start), int(stop), body, *bound]:
                parts = (self._node(body, depth + 1), *(numbers(bound) if bound else ()))
                return _checked(Fold(_KINDS[word], range(start, stop), parts))
            case ["index"]:
                return Index()
            case ["element", name, 1]:
                return Element(self._vector(name), back=1)
            case ["fillna", name, fill]:
                column = copy.copy(self._columns[json.dumps(["column", name])])
                column.fill, column.has_gaps = float(fill), True
                return column
        return self._columns[json.dumps(saved)]

    def _arguments(self, args: list[Any], depth: int) -> tuple[Program, ...]:
        """A level belongs to the category beside it."""
        is_level = [arg[0] == "level" for arg in args]
        read = [
            None if level else self._node(a, depth + 1)
            for a, level in zip(args, is_level, strict=True)
        ]
        categories = [node for node in read if isinstance(node, Column) and node.levels]
        return tuple(
            node or Level(categories[0], categories[0].levels.index(arg[1]))
            for node, arg in zip(read, args, strict=True)
        )

    def _vector(self, name: str) -> Vector:
        element = self._columns[json.dumps(["element", name, 0])]
        assert isinstance(element, Element)
        return element.vector


def _checked(fold: Fold) -> Fold:
    """A loop that stays within its vectors, and holds no other loop."""
    inside = [node for arg in fold.args for node in arg.nodes()]
    elements = [node for node in inside if isinstance(node, Element)]
    is_within = all(e.back <= fold.turns.start < fold.turns.stop <= len(e.vector) for e in elements)
    has_arguments = len(fold.args) == 1 + (fold.kind is Kind.STEPS)
    is_bounded = 0 < len(fold.turns) <= MOST_ELEMENTS and not any(
        bound.uses & LOOP_VARIABLE for bound in fold.args[1:]
    )
    if not (is_within and has_arguments and is_bounded) or any(isinstance(n, Fold) for n in inside):
        raise ValueError("a loop does not fit its vector")
    return fold
