"""The nodes that programs are made of. They are immutable; `canonical` combines them."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from polyfunc.language import tokens
from polyfunc.language.exact import exact_form
from polyfunc.language.primitive import Primitive
from polyfunc.language.tokens import TOKEN_BYTES, token
from polyfunc.language.types import Type

# Description lengths, in nats.
PARAMETER_COST = 2.5
THRESHOLD_COST = 5.0
TERM_COST = 1.0
FACTOR_COST = 0.5
POWER_COST = 0.3
FITTED_EXPONENT_COST = 2.0
NESTING_COST = 2.0

Path = tuple[int, ...]

# In `Program.uses`: it has a sum; it has a loop's variable, but not the loop; it has a `Lookup`.
SUMS, LOOP_VARIABLE, LOOKUPS = 1, 2, 4


def bits(*primitives: Primitive) -> int:
    """These primitives as they show in `Program.uses`."""
    return sum([LOOKUPS << (1 + primitive.identifier) for primitive in primitives])


class Program:
    """A typed expression over the columns of a table.

    Attributes:
        args: The programs that feed this node.
        code: Its structure as tokens. Programs that differ only in fitted values share it.
        parameters: The values of its fitted constants, in the order of `code`.
        size: The number of its nodes.
        cost: The description length of its structure, in nats.
        uses: A bit for each primitive that it calls, and `SUMS` if it has a sum.
        nesting: How deeply functions are nested in it.
        positive: Whether it is above zero on all the training rows, as far as its form shows.
    """

    __slots__ = (
        "args",
        "code",
        "cost",
        "nesting",
        "parameters",
        "positive",
        "size",
        "type",
        "uses",
    )

    args: tuple[Program, ...]
    code: bytes
    parameters: tuple[float, ...]
    size: int
    cost: float
    uses: int
    nesting: int
    positive: bool
    type: Type

    def _link(
        self, args: tuple[Program, ...], op: int, operand: int, cost: float, value: float = 0.0
    ) -> None:
        code, uses, nesting, positive = b"", 0, 0, True
        parameters: tuple[float, ...] = ()
        for arg in args:
            code += arg.code
            parameters += arg.parameters
            cost += arg.cost
            uses |= arg.uses
            if arg.nesting > nesting:
                nesting = arg.nesting
            if not arg.positive:
                positive = False
        self.args = args
        self.code = code + token(op, len(args), operand, value)
        self.size = len(code) // TOKEN_BYTES + 1
        self.parameters = parameters
        self.cost = cost
        self.uses = uses
        self.nesting = nesting
        self.positive = positive
        self.type = Type.NUMBER

    def with_args(self, args: tuple[Program, ...]) -> Program:
        """The same node over other arguments, exactly as given."""
        return self

    def walk(self, path: Path = ()) -> Iterator[tuple[Path, Program]]:
        """Each node with its path from the root, in the order of `code`."""
        for index, arg in enumerate(self.args):
            yield from arg.walk((*path, index))
        yield path, self

    def nodes(self) -> Iterator[Program]:
        """Each node, in the order of `code`."""
        backwards, pending = [], [self]
        while pending:
            backwards.append(node := pending.pop())
            pending += node.args
        return reversed(backwards)

    def at(self, path: Path) -> Program:
        node = self
        for index in path:
            node = node.args[index]
        return node

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Pickle branches without their code: a primitive's identifier holds in one process."""
        if not self.args:
            return super().__reduce_ex__(protocol)
        return type(self), self._arguments()

    def _arguments(self) -> tuple[Any, ...]:
        return (self.args,)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Program)
            and self.code == other.code
            and self.parameters == other.parameters
        )

    def __hash__(self) -> int:
        return hash(self.code)

    def __repr__(self) -> str:
        return f"{type(self).__name__}{self.args}"


class Number(Program):
    """A leaf that has the same value on every row."""

    __slots__ = ("value",)

    def __init__(self, value: float, code: bytes, cost: float) -> None:
        self.value = float(value)
        self.args = self.parameters = ()
        self.code = code
        self.size = 1
        self.cost = cost
        self.uses = self.nesting = 0
        self.positive = value > 0
        self.type = Type.NUMBER

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.value!r})"


class Constant(Number):
    """A number that is not fitted: 2, 1/2, 2*pi, or a value that the user wrote."""

    __slots__ = ()

    def __init__(self, value: float) -> None:
        value = float(value) + 0.0  # -0.0 would get a code of its own
        super().__init__(value, token(tokens.CONSTANT, 0, 0, value), _constant_cost(value))


@lru_cache(maxsize=1024)
def _constant_cost(value: float) -> float:
    if value == 0:
        return 0.0
    form = exact_form(value)
    return (form.cost if form else 2 * PARAMETER_COST) + 0.3 * (value < 0)


class Parameter(Number):
    """A constant fitted by least squares. Parameters with the same nonzero `tie` are one."""

    __slots__ = ("name", "tie")
    _UNTIED = token(tokens.PARAMETER, 0, 0, 0.0)

    def __init__(self, value: float, name: str | None = None, tie: int = 0) -> None:
        code = token(tokens.PARAMETER, 0, tie, 0.0) if tie else self._UNTIED
        Number.__init__(self, value, code, PARAMETER_COST)
        self.parameters = (value,)
        self.name = name
        self.tie = tie

    def renamed(self, name: str | None, tie: int) -> Parameter:
        return Parameter(self.value, name, tie)


class Recognized(Parameter):
    """A fitted constant that the data shows to be a simple one. It prints exactly, as `2*pi`."""

    __slots__ = ()


class Threshold(Number):
    """The fitted side of a comparison. It has no derivative, so it is fitted by a scan."""

    __slots__ = ()

    def __init__(self, value: float) -> None:
        super().__init__(float(value), token(tokens.CONSTANT, 0, 1, value), THRESHOLD_COST)


class Level(Number):
    """One value of a categorical column."""

    __slots__ = ("label",)

    def __init__(self, column: Column, index: int) -> None:
        cost = math.log(len(column.levels))
        super().__init__(float(index), token(tokens.CONSTANT, 0, 2, index), cost)
        self.type = Type.CATEGORY
        self.label = column.levels[index]


class Column(Program):
    """The data-access primitive: one input column of the table.

    Attributes:
        index: Its place among the inputs.
        levels: The labels of a category; a row holds the index of its label.
        fill: The value that stands in where a row has none.
        has_gaps: Whether training rows needed `fill`, in which case formulas show it.
        definition: For a computed column, how: a `history.Lag`, `Change` or `Reading`.
    """

    __slots__ = ("definition", "fill", "has_gaps", "index", "levels", "name")

    def __init__(
        self,
        index: int,
        name: str,
        type: Type = Type.NUMBER,
        *,
        positive: bool = False,
        levels: tuple[str, ...] = (),
        fill: float = math.nan,
        has_gaps: bool = False,
        among: int = 1,
        definition: Any = None,
    ) -> None:
        self._link((), tokens.COLUMN, index, 1.0 + math.log(among))
        self.index = index
        self.name = name
        self.type = type
        self.positive = positive
        self.levels = levels
        self.fill = fill
        self.has_gaps = has_gaps
        self.definition = definition

    def __repr__(self) -> str:
        return f"Column({self.name!r})"


class Lookup(Program):
    """A fitted constant with a value for each level of a category, written `A[Subject]`.

    Its one parameter is the population's value, which a level that training did not see gets.

    Attributes:
        population: The plain constant that it generalizes, whose name and tie it shares.
        values: One for each of the column's levels.
        spread: The fitted standard deviation between levels, or 0 before a fit.
        freedom: How many further constants the values amount to, pooled as they are.
        tiers: A number for each level, from 0 up. Levels with the same number share their value.
    """

    __slots__ = (
        "column", "freedom", "name", "population", "spread", "tie", "tiers", "value", "values",
    )  # fmt: skip

    def __init__(
        self,
        population: Parameter,
        column: Column,
        values: np.ndarray | None = None,
        spread: float = 0.0,
        freedom: float = 0.0,
        tiers: np.ndarray | None = None,
    ) -> None:
        cost = population.cost + column.cost + freedom
        self._link((), tokens.PARAMETER, population.tie, cost, column.index + 1)
        self.population, self.column = population, column
        self.value, self.name, self.tie = population.value, str(population.name), population.tie
        self.values = np.full(len(column.levels), self.value) if values is None else values
        self.spread, self.freedom = spread, freedom
        self.tiers = np.arange(len(column.levels)) if tiers is None else tiers
        self.parameters, self.uses, self.positive = population.parameters, LOOKUPS, False

    @property
    def table(self) -> dict[str, float]:
        """The values by their levels' labels."""
        return dict(zip(self.column.levels, self.values.tolist(), strict=True))

    def at_values(self, value: float, values: np.ndarray) -> Lookup:
        population = Parameter(value, self.name, self.tie)
        return Lookup(population, self.column, values, self.spread, self.freedom, self.tiers)

    def renamed(self, name: str | None, tie: int) -> Lookup:
        population = Parameter(self.value, name, tie)
        return Lookup(population, self.column, self.values, self.spread, self.freedom, self.tiers)

    def __repr__(self) -> str:
        return f"Lookup({self.name!r}, {self.column!r})"


class Sum(Program):
    __slots__ = ()

    def __init__(self, terms: tuple[Program, ...]) -> None:
        self._link(terms, tokens.SUM, 0, TERM_COST * (len(terms) - 1))
        self.uses |= SUMS

    def with_args(self, args: tuple[Program, ...]) -> Program:
        return Sum(args)


class Product(Program):
    """In canonical form, a coefficient other than 1 is the first factor."""

    __slots__ = ()

    def __init__(self, factors: tuple[Program, ...]) -> None:
        self._link(factors, tokens.PRODUCT, 0, FACTOR_COST * (len(factors) - 1))

    def with_args(self, args: tuple[Program, ...]) -> Program:
        return Product(args)


class Power(Program):
    __slots__ = ("base", "exponent")

    def __init__(self, base: Program, exponent: Program) -> None:
        self._link((base, exponent), tokens.POWER, 0, POWER_COST)
        self.base = base
        self.exponent = exponent
        self.positive = base.positive
        if type(exponent) is not Constant:
            self.cost += FITTED_EXPONENT_COST

    def with_args(self, args: tuple[Program, ...]) -> Program:
        return Power(*args)

    def _arguments(self) -> tuple[Any, ...]:
        return self.args


class Call(Program):
    __slots__ = ("primitive",)

    def __init__(self, primitive: Primitive, args: tuple[Program, ...]) -> None:
        given = tuple([arg.type for arg in args])
        if given != primitive.inputs:
            raise TypeError(
                f"{primitive.name} takes ({', '.join(kind.value for kind in primitive.inputs)}),"
                f" not ({', '.join(kind.value for kind in given)})"
            )
        self._link(args, tokens.CALL, primitive.identifier, primitive.cost, primitive.jumps)
        self.primitive = primitive
        self.uses |= bits(primitive)
        self.type = primitive.output
        self.positive = primitive.positive
        if primitive.is_arithmetic:
            self.cost += NESTING_COST * self.nesting
            self.nesting += 1

    def with_args(self, args: tuple[Program, ...]) -> Program:
        return Call(self.primitive, args)

    def _arguments(self) -> tuple[Any, ...]:
        return self.primitive, self.args

    def __repr__(self) -> str:
        return f"{self.primitive.name}{self.args}"


ZERO, ONE, TWO, HALF, MINUS_ONE = (Constant(value) for value in (0, 1, 2, 0.5, -1))


def with_parameters(program: Program, values: Iterator[float]) -> Program:
    """The same structure, with the next of `values` in each parameter."""
    if not program.parameters:
        return program
    if isinstance(program, Parameter):
        return Parameter(next(values), program.name, program.tie)
    if isinstance(program, Lookup):  # the levels keep their departures from the population
        value = next(values)
        return program.at_values(value, program.values + (value - program.value))
    return program.with_args(tuple([with_parameters(arg, values) for arg in program.args]))


def with_leaves(program: Program, change: Callable[[Program], Program]) -> Program:
    """The same structure, with each leaf changed, in the order of `code`."""
    if not program.args:
        return change(program)
    return program.with_args(tuple([with_leaves(arg, change) for arg in program.args]))


def with_node(program: Program, path: Path, node: Program) -> Program:
    """The same structure, with `node` at `path`."""
    if not path:
        return node
    args = list(program.args)
    args[path[0]] = with_node(args[path[0]], path[1:], node)
    return program.with_args(tuple(args))


def columns_of(program: Program) -> list[Column]:
    """The columns that a program reads, in table order."""
    found = {node.index: node for node in program.nodes() if isinstance(node, Column)}
    if program.uses & LOOKUPS:
        found |= {node.column.index: node.column for node in lookups_of(program)}
    return [found[index] for index in sorted(found)]


def lookups_of(program: Program) -> list[Lookup]:
    """Its constants for each level, each once."""
    return list({node.name: node for node in program.nodes() if isinstance(node, Lookup)}.values())


def population_of(program: Program) -> Program:
    """The same structure, with the population's value for every level."""
    if not program.uses & LOOKUPS:
        return program
    return with_leaves(program, lambda leaf: leaf.population if isinstance(leaf, Lookup) else leaf)


def tied_by_name(program: Program) -> Program:
    """The same structure, in which fitted constants are one just if they have one name."""
    uses = Counter(node.name for node in program.nodes() if isinstance(node, Parameter | Lookup))
    ties = {name: tie * (count > 1) for tie, (name, count) in enumerate(uses.items(), 1)}
    return with_leaves(
        program,
        lambda n: n.renamed(n.name, ties[n.name]) if isinstance(n, Parameter | Lookup) else n,
    )
