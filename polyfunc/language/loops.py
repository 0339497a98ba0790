"""Nodes for structured data: loops over a vector or a window, and recurrences along a series."""

import math
from dataclasses import dataclass
from enum import Enum
from typing import Any

from polyfunc.language import tokens
from polyfunc.language.program import (
    LOOP_VARIABLE,
    SUMS,
    Column,
    Constant,
    Program,
    with_leaves,
)
from polyfunc.language.types import Type

_RECURRENCE_COST = 3.0


@dataclass(frozen=True, eq=False)
class Vector:
    """Columns that a loop can run over: a user's vector, or a column's recent past, oldest first.

    The table holds a copy of them side by side, from row `start`.
    """

    name: str
    columns: tuple[Column, ...]
    start: int
    is_window: bool = False

    def __len__(self) -> int:
        return len(self.columns)


class Element(Column):
    """Inside a loop, a vector's present element or, with `back` at 1, the one before it."""

    __slots__ = ("back", "vector")

    def __init__(self, vector: Vector, back: int = 0, among: int = 1) -> None:
        positive = all(column.positive for column in vector.columns)
        last = vector.start + len(vector) - 1
        super().__init__(last, vector.name, positive=positive, among=among)
        self.code = tokens.token(tokens.ELEMENT, 0, vector.start - back, 0.0)
        self.uses = LOOP_VARIABLE
        self.vector, self.back = vector, back


class Index(Program):
    """Inside a loop, the place of the present element, counted from 1."""

    __slots__ = ()

    def __init__(self) -> None:
        self._link((), tokens.INDEX, 0, 1.5)
        self.uses = LOOP_VARIABLE


class Kind(Enum):
    """What a loop makes of its body's values: its name, its token and its cost."""

    SUM = "sum", tokens.SUM_OF, 1.5
    COUNT = "count", tokens.SUM_OF, 1.5
    PRODUCT = "product", tokens.PRODUCT_OF, 3.5
    MAX = "max", tokens.MAX_OF, 3.0
    MIN = "min", tokens.MIN_OF, 3.0
    ARGMAX = "position_of_max", tokens.ARGMAX_OF, 4.0
    ARGMIN = "position_of_min", tokens.ARGMIN_OF, 4.0
    STEPS = "steps_until", tokens.STEPS_OF, 4.0
    CHANGE = "diff", tokens.CHANGE_OF, 2.0

    def __init__(self, word: str, op: int, cost: float) -> None:
        self.word, self.op, self.cost = word, op, cost


class Loop(Program):
    """A node whose arguments are not plain functions of the row. Moves keep out of them."""

    __slots__ = ()


class Fold(Loop):
    """A `for` loop of a body over some `turns`, which are places in a vector counted from 0.

    `Kind.STEPS` is the `while` loop: it adds up the body until the sum exceeds a second argument,
    and gives the number of steps taken, which is all of them if the sum never does.
    `Kind.CHANGE` gives the body's last value less its first.
    """

    __slots__ = ("kind", "turns")

    def __init__(self, kind: Kind, turns: range, args: tuple[Program, ...]) -> None:
        wanted = Type.BOOLEAN if kind is Kind.COUNT else Type.NUMBER
        if args[0].type is not wanted:
            raise TypeError(f"{kind.word} takes a {wanted.value}, not a {args[0].type.value}")
        self._link(args, kind.op, len(turns), kind.cost)
        self.code = self.code[: -tokens.TOKEN_BYTES]
        self.code += tokens.token(kind.op, len(args), len(turns), turns.start)
        self.uses = self.uses & ~LOOP_VARIABLE | SUMS
        if kind in (Kind.ARGMAX, Kind.ARGMIN, Kind.STEPS, Kind.COUNT, Kind.CHANGE):
            self.positive = kind not in (Kind.COUNT, Kind.CHANGE)
        self.kind, self.turns = kind, turns

    @property
    def body(self) -> Program:
        return self.args[0]

    @property
    def vectors(self) -> list[Vector]:
        return list({node.vector: None for node in self.body.nodes() if isinstance(node, Element)})

    def with_args(self, args: tuple[Program, ...]) -> Program:
        return Fold(self.kind, self.turns, args)

    def _arguments(self) -> tuple[Any, ...]:
        return self.kind, self.turns, self.args

    def unroll(self, part: Program) -> list[Program]:
        """A part of the body at each turn, as a program over plain columns."""
        return [at_turn(part, turn) for turn in self.turns]


def at_turn(part: Program, turn: int) -> Program:
    def substitute(leaf: Program) -> Program:
        if isinstance(leaf, Element):
            return leaf.vector.columns[turn - leaf.back]
        return Constant(turn + 1) if isinstance(leaf, Index) else leaf

    return with_leaves(part, substitute)


class Recurrence(Loop):
    """A running state over a column `g`, which starts at the group's first value of `g`.

    It follows `s[t] = c*s[t-1] + g[t]` or, if it `averages`, `s[t] = s[t-1] + c*(g[t] - s[t-1])`.
    """

    __slots__ = ("averages",)

    def __init__(self, source: Program, rate: Program, averages: bool) -> None:
        if not isinstance(source, Column) or source.type is not Type.NUMBER:
            raise TypeError("a recurrence runs over a numeric column")
        self._link((source, rate), tokens.RECURRENCE, averages, _RECURRENCE_COST + math.log(2))
        self.uses |= SUMS
        self.averages = averages

    def with_args(self, args: tuple[Program, ...]) -> Program:
        return Recurrence(args[0], args[1], self.averages)

    def _arguments(self) -> tuple[Any, ...]:
        return *self.args, self.averages
