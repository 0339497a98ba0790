"""Dimensional analysis: the units that a program's constants must carry.

The terms of a sum must share a unit, and most functions take only pure numbers. A fitted constant
may carry a unit to make that so. An exact constant, or an implicit 1, never does.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

from polyfunc.language import standard
from polyfunc.language.canonical import is_call, join_term, split_factor, split_term
from polyfunc.language.history import Change, Lag
from polyfunc.language.loops import Element, Fold, Kind, Recurrence
from polyfunc.language.program import (
    Call,
    Column,
    Constant,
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
from polyfunc.language.units import PURE, Unit

_LARGEST_SHIFT = 200.0  # of a logarithm; beyond it, the scale that would replace it overflows


@dataclass(frozen=True)
class Dimensions:
    """The units of a table.

    Attributes:
        columns: By name, the unit of each of its numeric columns and of users' readings.
        in_constants: Whether a fitted constant may have a dimension. It may always convert
            between units of one dimension, as from degrees to radians.
    """

    columns: Mapping[str, Unit]
    target: Unit
    in_constants: bool = True

    def of(self, program: Program) -> Unit:
        """The program's own unit, when as few of its constants as possible carry one."""
        return _Analysis(self).natural(program).unit

    def of_constants(self, program: Program) -> list[Unit]:
        """The unit of each parameter and threshold of a consistent program, in reading order."""
        analysis = _Analysis(self)
        analysis.impose(program, self.target)
        return analysis.constants

    def repaired(self, program: Program) -> Program:
        """The same function, with a fitted constant wherever one is needed to carry a unit."""
        return _Analysis(self).impose(program, self.target)

    def hold_for(self, program: Program) -> bool:
        analysis = _Analysis(self)
        return analysis.impose(program, self.target).code == program.code and (
            self.in_constants or not analysis.has_dimensional_constants
        )

    def could_hold_for(self, program: Program, is_whole: bool) -> bool:
        """Whether they might hold once it is specialized and repaired. A part may have any unit."""
        if self.in_constants:
            return True
        analysis = _Analysis(self)
        analysis.impose(program, self.target if is_whole else analysis.natural(program).unit)
        return analysis.has_unsettled_exponents or not analysis.has_dimensional_constants


class _Natural(NamedTuple):
    """A node's unit if left alone, and whether its own constants could give it any other."""

    unit: Unit
    is_free: bool = False


class _Analysis:
    """Units pass up a program as `natural`, and then down it through `impose`."""

    def __init__(self, dimensions: Dimensions) -> None:
        self.dimensions = dimensions
        self.constants: list[Unit] = []
        self.has_unsettled_exponents = False
        # Keeping each node keeps its id from being used again.
        self._naturals: dict[int, tuple[Program, _Natural]] = {}

    @property
    def has_dimensional_constants(self) -> bool:
        return any(unit.dimension for unit in self.constants)

    def natural(self, node: Program) -> _Natural:
        if id(node) not in self._naturals:
            self._naturals[id(node)] = node, self._infer(node)
        return self._naturals[id(node)][1]

    def _infer(self, node: Program) -> _Natural:
        if node.type is not Type.NUMBER:
            return _Natural(PURE)
        if isinstance(node, Column):
            return _Natural(self._of_column(node))
        if isinstance(node, Number | Lookup):
            return _Natural(PURE, type(node) is not Constant or node.value == 0)
        if isinstance(node, Product):
            factors = [self.natural(factor) for factor in node.args]
            unit = math.prod([factor.unit for factor in factors], start=PURE)
            return _Natural(unit, any(factor.is_free for factor in factors))
        if (exponent := _exponent(node)) is not None:
            base = self.natural(node.args[0])
            return _Natural(base.unit**exponent, base.is_free and exponent != 0)
        if alike := _alternatives(node):
            return self._shared(alike)
        return _Natural(self._signature(node)[-1])

    def _of_column(self, column: Column) -> Unit:
        how = column.definition
        if isinstance(column, Element):
            return self.natural(column.vector.columns[-1]).unit
        if isinstance(how, Lag | Change):
            return self.natural(how.source if isinstance(how, Lag) else how.program).unit
        return self.dimensions.columns[column.name]

    def _shared(self, nodes: Sequence[Program]) -> _Natural:
        """The unit for nodes that must agree: the commonest among those that cannot adapt."""
        naturals = [self.natural(node) for node in nodes]
        fixed = [natural.unit for natural in naturals if not natural.is_free]
        units = fixed or [natural.unit for natural in reversed(naturals)]
        return _Natural(max(units, key=lambda unit: sum(map(unit.matches, units))), not fixed)

    def _signature(self, node: Program) -> tuple[Unit, ...]:
        """The units of a node's arguments, and then of its result."""
        if _only_compares(node):
            return *[self._shared(node.args).unit] * len(node.args), PURE
        if isinstance(node, Recurrence):
            source = self.natural(node.args[0]).unit
            return source, PURE, source
        if isinstance(node, Call) and node.primitive.unit:
            return _ruled_signature(node.primitive.unit, tuple(map(self.natural, node.args)))
        return (PURE,) * (len(node.args) + 1)

    def impose(self, node: Program, wanted: Unit) -> Program:
        """The node with this unit. It notes its constants' units, and adds those that it lacks."""
        if isinstance(node, Lookup):
            self.constants.append(wanted)
            return node
        if isinstance(node, Number):
            return self._impose_on_number(node, wanted)
        if isinstance(node, Product):
            return Product(tuple(self._impose_on_factors(node.args, wanted)))
        unit, is_free = self.natural(node)
        alike = _alternatives(node)
        if not (is_free or unit.matches(wanted) or self._is_cheaper_inside(alike, wanted)):
            return Product(tuple(self._impose_on_factors((node,), wanted)))
        if isinstance(node, Sum):
            terms = self._with_scaled_logarithm(node.args)
            imposed = tuple([self.impose(term, wanted) for term in terms])
            return Sum(imposed) if len(imposed) > 1 else imposed[0]
        if alike:
            units = [wanted if arg.type is Type.NUMBER else PURE for arg in node.args]
        elif (exponent := _exponent(node)) is not None:
            base = self.natural(node.args[0]).unit
            self.has_unsettled_exponents |= (
                bool(base.dimension) and type(node.args[-1]) is Parameter
            )
            units = [wanted ** (1 / exponent) if is_free else base, PURE][: len(node.args)]
        else:
            units = list(self._signature(node)[:-1])
        return node.with_args(tuple(map(self.impose, node.args, units, strict=True)))

    def _impose_on_number(self, number: Number, wanted: Unit) -> Number:
        is_implicit = isinstance(number, Recognized) and abs(number.value) == 1  # it prints as none
        if not wanted.is_pure and (is_implicit or not self.natural(number).is_free):
            number = Parameter(number.value)
        if isinstance(number, Parameter | Threshold):
            self.constants.append(wanted)
        return number

    def _impose_on_factors(self, factors: Sequence[Program], wanted: Unit) -> list[Program]:
        """One factor makes up what the others lack: a free one, or else the coefficient."""
        naturals = [self.natural(factor) for factor in factors]
        units = [natural.unit for natural in naturals]
        lacking = wanted / math.prod(units, start=PURE)
        if not lacking.is_pure:
            carrier = next((k for k, natural in enumerate(naturals) if natural.is_free), None)
            if carrier is None and not isinstance(factors[0], Number):
                factors, units = (Parameter(1.0), *factors), [PURE, *units]
            units[carrier or 0] *= lacking
        return list(map(self.impose, factors, units, strict=True))

    def _is_cheaper_inside(self, alike: Sequence[Program], wanted: Unit) -> bool:
        """Whether to give these their own constants, rather than one for all of them."""
        fixed = [unit for unit, is_free in map(self.natural, alike) if not is_free]
        return len(alike) > 1 and (len(fixed) == 1 or any(map(wanted.matches, fixed)))

    def _with_scaled_logarithm(self, terms: Sequence[Program]) -> Sequence[Program]:
        """`a*log(x) + b` as `a*log(c*x)` if `x` has a unit. With both, `b` and `c` would be one."""
        for term in terms:
            slope, factors = split_term(term)
            for index, factor in enumerate(factors):
                if not is_call(factor, standard.log) or not slope.value:
                    continue
                unit, is_free = self.natural(factor.args[0])
                rest = factors[:index] + factors[index + 1 :]
                offset = next((other for other in terms if split_term(other)[1] == rest), None)
                if is_free or unit.is_pure or offset is None:
                    continue
                shift = split_term(offset)[0].value / slope.value
                if abs(shift) < _LARGEST_SHIFT:
                    scaled = _times(Parameter(math.exp(shift)), factor.args[0])
                    merged = join_term(slope, (*rest, factor.with_args((scaled,))))
                    return [merged if t is term else t for t in terms if t is not offset]
        return terms


def _times(coefficient: Parameter, node: Program) -> Program:
    """A product that leaves a sum whole."""
    head, factors = split_term(node)
    return Product((Parameter(coefficient.value * head.value), *factors))


def _alternatives(node: Program) -> tuple[Program, ...]:
    """The arguments that have the node's own unit, if that is how it gets one."""
    if isinstance(node, Sum) or is_call(node, standard.absolute):
        return node.args
    if isinstance(node, Fold) and node.kind in (Kind.SUM, Kind.MAX, Kind.MIN, Kind.CHANGE):
        return node.args
    return node.args[1:] if is_call(node, standard.choose) else ()


def _exponent(node: Program) -> float | None:
    """The power to which a node raises its first argument's unit, if it does."""
    if isinstance(node, Fold) and node.kind is Kind.PRODUCT:
        return len(node.turns)
    is_fixed = isinstance(node, Power) and isinstance(node.exponent, Number)
    return split_factor(node)[1].value if is_fixed else None


def _only_compares(node: Program) -> bool:
    if isinstance(node, Fold):
        return node.kind in (Kind.ARGMAX, Kind.ARGMIN, Kind.STEPS)
    return is_call(node, standard.greater) or is_call(node, standard.less)


@lru_cache(maxsize=1024)
def _ruled_signature(rule: Callable[..., Any], args: tuple[_Natural, ...]) -> tuple[Unit, ...]:
    """The first units for the arguments that a primitive's own rule accepts, and its result's.

    A free argument tries its siblings' units and their reciprocals, as a midpoint or a rate has.
    """
    fixed = [unit for unit, is_free in args if not is_free]
    choices = [(*fixed, *[u**-1 for u in fixed], unit) if free else (unit,) for unit, free in args]
    for units in product(*choices):
        try:
            return *units, Unit.of(rule(*[unit.to_pint() for unit in units]))
        except Exception:  # a rule may refuse units with any error
            continue
    return (PURE,) * (len(args) + 1)
