"""A formula with free functions in it, and the programs that take their places."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

from polyfunc.language import tokens
from polyfunc.language.program import (
    Column,
    Lookup,
    Parameter,
    Path,
    Program,
    columns_of,
    tied_by_name,
    with_leaves,
    with_node,
)
from polyfunc.language.tokens import TOKEN_BYTES


class Slot(Program):
    """A call of a free function. It has no values, so it must be filled before it is evaluated."""

    __slots__ = ("name",)

    def __init__(self, name: str, args: tuple[Program, ...]) -> None:
        self._link(args, tokens.SUM, 0, 0.0)
        self.name, self.positive = name, False

    def with_args(self, args: tuple[Program, ...]) -> Program:
        return Slot(self.name, args)

    def _arguments(self) -> tuple[Any, ...]:
        return self.name, self.args


class Part(NamedTuple):
    """A free function. Its formal arguments are the columns of a table of its own."""

    formals: tuple[Column, ...]
    body: Program


@dataclass(frozen=True)
class Template:
    """A skeleton, and by name a part for each free function that it calls."""

    skeleton: Program
    parts: Mapping[str, Part]

    @cached_property
    def slots(self) -> list[tuple[Path, Slot]]:
        """Their paths hold in the whole too."""
        return [(path, node) for path, node in self.skeleton.walk() if isinstance(node, Slot)]

    @cached_property
    def whole(self) -> Program:
        """The skeleton with its slots filled. All calls of a part share its constants."""
        whole = self.skeleton
        for path, slot in self.slots:
            whole = with_node(whole, path, _applied(self.named_body(slot.name), slot.args))
        return tied_by_name(whole)

    def named_body(self, name: str) -> Program:
        """The part's body, with its constants called `f_1`, `f_2` and so on."""
        taken = {getattr(node, "name", None) for node in self.skeleton.nodes()}
        names = (own for number in count(1) if (own := f"{name}_{number}") not in taken)
        return with_leaves(
            self.parts[name].body,
            lambda n: Parameter(n.value, next(names)) if isinstance(n, Parameter) else n,
        )

    def with_bodies(self, bodies: Mapping[str, Program]) -> Template:
        changed = {name: self.parts[name]._replace(body=body) for name, body in bodies.items()}
        return replace(self, parts={**self.parts, **changed})

    def rewritten(self, rewrite: Callable[[Program], Program]) -> Template:
        return self.with_bodies({name: rewrite(part.body) for name, part in self.parts.items()})

    def with_values(self, values: Mapping[str | None, float]) -> Template:
        """With these values in the constants, which go by their names in the whole.

        Levels move with their population, and their spread is left for the next fit to find.
        """

        def revalued(leaf: Parameter | Lookup) -> Program:
            moved = Parameter(values.get(leaf.name, leaf.value), leaf.name)
            if isinstance(leaf, Lookup):
                return Lookup(moved, leaf.column, leaf.values + (moved.value - leaf.value))
            return moved

        return self._with_each_constant(revalued)

    def with_constants_of(self, whole: Program) -> Template:
        """With the constants that a fit has given the whole."""
        fitted = {n.name: n for n in whole.nodes() if isinstance(n, Parameter | Lookup)}
        return self._with_each_constant(lambda n: fitted.get(n.name, n).renamed(n.name, 0))

    def _with_each_constant(self, change: Callable[[Parameter | Lookup], Program]) -> Template:
        def changed(program: Program) -> Program:
            return with_leaves(
                program, lambda n: change(n) if isinstance(n, Parameter | Lookup) else n
            )

        bodies = {name: changed(self.named_body(name)) for name in self.parts}
        return replace(self.with_bodies(bodies), skeleton=changed(self.skeleton))

    def matched(self, program: Program) -> Template | None:
        """The template of which this program is the whole, if it has the skeleton."""
        if not _matches(self.skeleton, program):
            return None
        bodies: dict[str, Program] = {}
        for path, slot in self.slots:
            body = _abstracted(program.at(path), slot.args, self.parts[slot.name].formals)
            if body is None or bodies.setdefault(slot.name, body) != body:
                return None
        return self.with_constants_of(program).with_bodies(bodies)


def values_in(program: Program) -> dict[str | None, float]:
    """Those of its constants, by name."""
    return {n.name: n.value for n in program.nodes() if isinstance(n, Parameter | Lookup)}


def formals_for(calls: Sequence[Slot]) -> tuple[Column, ...]:
    """The formal arguments of a function with these calls, named after the first call's columns."""
    first = calls[0].args
    names = _names_for(first)
    return tuple(
        Column(
            place,
            next(names),
            arg.type,
            positive=all(call.args[place].positive and not arg.parameters for call in calls),
            levels=getattr(arg, "levels", ()),
            among=len(first),
        )
        for place, arg in enumerate(first)
    )


def _names_for(args: Sequence[Program]) -> Iterator[str]:
    taken = {column.name for arg in args for column in columns_of(arg)}
    spare = (name for number in count(1) if (name := f"u{number}") not in taken)
    return (arg.name if isinstance(arg, Column) else next(spare) for arg in args)


def _applied(body: Program, args: Sequence[Program]) -> Program:
    return with_leaves(body, lambda leaf: args[leaf.index] if isinstance(leaf, Column) else leaf)


def _abstracted(
    node: Program, args: Sequence[Program], formals: Sequence[Column]
) -> Program | None:
    """The inverse of `_applied`. None if the node reads a column other than through `args`."""
    for arg, formal in zip(args, formals, strict=True):
        if _matches(arg, node):
            return formal
    inner = [own for arg in node.args if (own := _abstracted(arg, args, formals))]
    if isinstance(node, Column) or len(inner) < len(node.args):
        return None
    return node.with_args(tuple(inner))


def _matches(pattern: Program, node: Program) -> bool:
    """Whether they have one structure outside the pattern's slots."""
    if isinstance(pattern, Slot):
        return True
    if isinstance(pattern, Parameter):  # one that has been given a unit may have lost its name
        return isinstance(node, Parameter) and node.name in (pattern.name, None)
    if isinstance(pattern, Lookup):
        return isinstance(node, Lookup) and node.name == pattern.name
    is_same_node = pattern.code[-TOKEN_BYTES:] == node.code[-TOKEN_BYTES:]
    return is_same_node and all(map(_matches, pattern.args, node.args, strict=True))
