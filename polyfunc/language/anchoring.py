"""Make a program take a given value at a given point, by eliminating one of its constants."""

import math
from collections.abc import Iterator, Mapping

from polyfunc.language.canonical import (
    add,
    divide,
    multiply,
    rebuild,
    rewrite,
    split_term,
    subtract,
    terms_of,
)
from polyfunc.language.loops import Loop
from polyfunc.language.program import (
    ZERO,
    Column,
    Constant,
    Parameter,
    Power,
    Program,
    columns_of,
    with_leaves,
)


class _Symbol(Column):
    """Stands for a fitted constant, which the algebra would otherwise merge with others."""

    __slots__ = ("parameter",)

    def __init__(self, index: int, parameter: Parameter) -> None:
        super().__init__(index, "constant")
        self.parameter = parameter


def anchored(program: Program, point: Mapping[Column, float], value: float) -> Program:
    """A program that has this value there whatever its constants are, or else the same one.

    With `f(0) = 1`, `a*exp(-k*x) + c` becomes `a*exp(-k*x) + 1 - a`.
    """
    if not program.parameters or any(isinstance(node, Loop) for node in program.nodes()):
        return program
    general = _with_symbols(program, 1 + max(c.index for c in (*columns_of(program), *point)))
    there = _substituted(general, {column: Constant(at) for column, at in point.items()})
    solutions = _solutions(subtract(there, Constant(value)))
    forms = [_substituted(general, {symbol: solution}) for symbol, solution in solutions]
    return _with_parameters(min(forms, key=lambda form: form.size)) if forms else program


def _solutions(difference: Program) -> Iterator[tuple[Program, Program]]:
    """Each symbol in which this is linear, with the value that makes it zero on every row."""
    symbols = columns_of(difference)
    for symbol in symbols if all(isinstance(each, _Symbol) for each in symbols) else ():
        rest = add(*[term for term in terms_of(difference) if symbol not in columns_of(term)])
        own = [split_term(term) for term in terms_of(difference) if symbol in columns_of(term)]
        if all(symbol in factors for _, factors in own):
            slope = add(*[multiply(c, *[f for f in factors if f != symbol]) for c, factors in own])
            if symbol not in columns_of(slope):
                yield symbol, divide(subtract(ZERO, rest), slope)


def _substituted(program: Program, values: dict[Program, Program]) -> Program:
    def substitute(node: Program) -> Program:
        is_vanishing = isinstance(node, Power) and node.base == ZERO  # or else it is undefined
        return ZERO if is_vanishing else values.get(node, node)

    return rewrite(program, substitute)


def _with_symbols(program: Program, first: int) -> Program:
    """In canonical form, with symbols whose indices begin at `first`."""
    symbols: dict[int, _Symbol] = {}

    def visit(node: Program) -> Program:
        if isinstance(node, Parameter):
            key = node.tie or -1 - len(symbols)
            return symbols.setdefault(key, _Symbol(first + len(symbols), node))
        return rebuild(node, [visit(arg) for arg in node.args])

    return visit(program)


def _with_parameters(general: Program) -> Program:
    symbols = [node for node in general.nodes() if isinstance(node, _Symbol)]

    def restore(leaf: Program) -> Program:
        if isinstance(leaf, Constant):  # 3.7 - 1.3 should print as 2.4
            short = float(f"{leaf.value:.12g}")
            return Constant(short) if math.isclose(short, leaf.value, rel_tol=1e-15) else leaf
        if not isinstance(leaf, _Symbol):
            return leaf
        tie = 1 + symbols.index(leaf) if symbols.count(leaf) > 1 else 0
        return Parameter(leaf.parameter.value, leaf.parameter.name, tie)

    return with_leaves(general, restore)
