"""The terms that a table offers, with their values, their prices and what the user's rules ask."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from polyfunc.additive.factors import STEPS, SWITCHES, Axis, Factor, Shape
from polyfunc.fitting.evaluation import evaluate_all
from polyfunc.fitting.sample import Sample
from polyfunc.language import optional, standard
from polyfunc.language.history import Lag
from polyfunc.language.loops import Element
from polyfunc.language.program import Call, Column, Parameter, Product, Program, columns_of
from polyfunc.language.rules import Rules
from polyfunc.search.bank import FullSearch
from polyfunc.search.constraints import ConstraintCheck
from polyfunc.selection.prior import WAVES
from polyfunc.settings import settings

# A product of factors, each of another column, in the columns' order.
type Term = tuple[Factor, ...]

_PLAIN = (Shape.LINE, Shape.TRUE, Shape.LEVELS)
_MOVES = (-4, -2, -1, 1, 2, 4)
_ZEROED = {Shape.LINE: Shape.CENTRED, Shape.FLOORED: Shape.EXCESS, Shape.CAPPED: Shape.SHORTFALL}
_ALONE = {zeroed: shape for shape, zeroed in _ZEROED.items()} | {
    Shape.BELOW: Shape.ABOVE,
    Shape.FALSE: Shape.TRUE,
}
# What else a factor of a product may be, with the same knot.
_KIN = {
    Shape.LINE: (Shape.CENTRED,),
    Shape.CENTRED: (Shape.LINE,),
    Shape.TRUE: (Shape.FALSE,),
    Shape.FALSE: (Shape.TRUE,),
    Shape.ABOVE: (Shape.BELOW, Shape.EXCESS),
    Shape.BELOW: (Shape.ABOVE, Shape.SHORTFALL),
    Shape.EXCESS: (Shape.ABOVE, Shape.SHORTFALL, Shape.FLOORED),
    Shape.SHORTFALL: (Shape.BELOW, Shape.EXCESS, Shape.CAPPED),
    Shape.FLOORED: (Shape.EXCESS,),
    Shape.CAPPED: (Shape.SHORTFALL,),
}


def size_of(term: Term) -> int:
    """Its nodes as it is printed. A switch or a table holds the coefficient in its own."""
    switches, nodes = sum(f.shape in SWITCHES for f in term), sum(f.size for f in term)
    if any(factor.is_table for factor in term):
        return nodes + (len(term) > 1)
    return nodes - 2 * (switches - 1) + (0 < switches < len(term))


def is_straight(term: Term) -> bool:
    return len(term) == 1 and term[0].shape in _PLAIN


def product(*factors: Factor) -> Term:
    return tuple(sorted(factors, key=lambda factor: factor.column.index))


class Vocabulary:
    """Lists terms for the rows of a table. It never sees the target.

    With `caps_lines`, even a straight term stops at the end of a long tail, as it must inside an
    exponential.
    """

    def __init__(
        self,
        columns: Sequence[Column],
        table: np.ndarray,
        rules: Rules,
        found: Iterable[Program] = (),
        caps_lines: bool = False,
    ) -> None:
        self.table, self.rules = table, _with_kinks(rules)
        caps_lines &= optional.minimum in self.rules.primitives
        self.axes = {
            column.index: Axis(column, np.asarray(table[column.index]), caps_lines)
            for column in columns
            if not isinstance(column, Element) and np.ptp(table[column.index])
            if rules.admits_part(column)
        }
        # Lags of a column that is no input are those of the target.
        self._past = {
            column.index
            for column in columns
            if isinstance(column.definition, Lag) and column.definition.source not in columns
        }
        self._values: dict[Factor, np.ndarray] = {}
        self._signs: dict[Term, int | None] = {}
        self._choice = settings.prices.choice * math.log(max(len(self.axes), 1))
        self.found: list[Term] = [(_found(body),) for body in dict.fromkeys(found)]
        required = rules.restrictions.required if rules.restrictions else ()
        axes = (self.axes.get(column.index) for _, column in required)
        self.required = {(axis.plain()[0],) for axis in axes if axis}

    @cached_property
    def straight(self) -> list[Term]:
        return self.admitted((f,) for axis in self.axes.values() for f in axis.plain())

    def axis(self, factor: Factor) -> Axis:
        return self.axes[factor.column.index]

    def admitted(self, terms: Iterable[Term]) -> list[Term]:
        return [term for term in dict.fromkeys(terms) if self.sign(term) is not None]

    def sign(self, term: Term) -> int | None:
        """That which its coefficient must have, 0 for either, or None if it may not be used."""
        if term not in self._signs:
            self._signs[term] = self._sign(term) if self._is_readable(term) else None
        return self._signs[term]

    def form_price(self, term: Term) -> float:
        """What picking its form can gain by luck, beyond what any fitted constant does."""
        own = sum(factor.price for factor in term)
        if is_straight(term):
            return own
        own += settings.prices.feedback * any(self._past & set(f.reads) for f in term)
        return own + settings.prices.product * (len(term) - 1) + self._choice * len(term)

    def values(self, terms: Sequence[Term]) -> np.ndarray:
        """A row for each, centred and in units of its scale, in single precision."""
        self._evaluate({factor for term in terms for factor in term})
        values = np.empty((len(terms), self.table.shape[1]), np.float32)
        for row, (first, *others) in zip(values, terms, strict=True):
            row[:] = self._values[first]
            for factor in others:
                row *= self._values[factor]
        values -= values.mean(axis=1, keepdims=True)
        spreads = np.sqrt(np.einsum("tr,tr->t", values, values) / values.shape[1])
        values /= np.maximum(spreads, 1)[:, None]
        return values

    def design(self, terms: Sequence[Term], table: np.ndarray) -> tuple[np.ndarray, ...]:
        """The same on any rows and in double precision, with the centres and the scales."""
        self._evaluate({factor for term in terms for factor in term})
        values = evaluate_all([Product(tuple(f.program for f in term)) for term in terms], table)
        scales = np.array([math.prod(factor.scale for factor in term) for term in terms])
        values /= scales[:, None]
        centres = values.mean(axis=1)
        values -= centres[:, None]
        spreads = np.maximum(np.sqrt(np.einsum("tr,tr->t", values, values) / values.shape[1]), 1)
        values /= spreads[:, None]
        return values, centres * scales, scales * spreads

    def zeroed(self, term: Term) -> Term:
        """The form in which a term is a factor of a product."""
        if len(term) > 1 or term[0].shape not in _ZEROED:
            return term
        return (self.axis(term[0]).factor(_ZEROED[term[0].shape], *term[0].places),)

    def kin(self, term: Term) -> Iterator[Term]:
        """Products that differ from this one in the shape of one factor."""
        for place, factor in enumerate(term):
            if factor.shape is Shape.FOUND:
                continue
            axis = self.axis(factor)
            others = [axis.factor(shape, *factor.places) for shape in _KIN.get(factor.shape, ())]
            if factor.shape is Shape.LEVELS:
                rest = np.setdiff1d(np.flatnonzero(axis.counts), factor.places).tolist()
                others = [axis.factor(Shape.LEVELS, *rest)]
            yield from ((*term[:place], other, *term[place + 1 :]) for other in others)

    def neighbors(self, term: Term) -> Iterator[Term]:
        """Terms with a knot moved, a factor of another shape, or a factor fewer."""
        for place, factor in enumerate(term):
            if factor.shape is Shape.FOUND:
                continue
            before, after = term[:place], term[place + 1 :]
            yield from ((*before, other, *after) for other in self._moved(factor, len(term) == 1))
            if len(term) > 1:
                yield (self._alone(factor),)
                yield from [(*before, *after)] * (len(term) > 2)
        yield from self.kin(term) if len(term) > 1 else ()

    def _alone(self, factor: Factor) -> Factor:
        return self.axis(factor).factor(_ALONE.get(factor.shape, factor.shape), *factor.places)

    def _moved(self, factor: Factor, is_alone: bool) -> Iterator[Factor]:
        axis, shape, places = self.axis(factor), factor.shape, factor.places
        if not axis.is_number:
            return
        if shape in (Shape.LINE, Shape.CENTRED):
            yield from axis.curves()
        is_floor = shape in (Shape.LOGARITHM, Shape.RECIPROCAL)
        first = (axis.lowest_positive or 0) if is_floor else int(shape not in STEPS)
        for k, place in enumerate(places):
            for moved in ((*places[:k], place + move, *places[k + 1 :]) for move in _MOVES):
                if first <= moved[k] < len(axis.knots) and len({*moved}) == len(moved):
                    yield axis.factor(shape, *sorted(moved))
        if is_alone and shape in (Shape.FLOORED, Shape.CAPPED, Shape.ABOVE) and places[0]:
            ends = {*axis.coarse} - {0, *places}
            yield from (axis.factor(Shape.RAMP, *sorted((places[0], end))) for end in sorted(ends))

    def _evaluate(self, factors: set[Factor]) -> None:
        new = [factor for factor in factors if factor not in self._values]
        for factor, values in zip(
            new, evaluate_all([f.program for f in new], self.table), strict=True
        ):
            largest = float(np.abs(values).max()) or 1.0
            factor.scale = max(factor.scale, float(np.std(values / largest)) * largest) or 1.0
            self._values[factor] = (values / factor.scale).astype(np.float32)

    def _is_readable(self, term: Term) -> bool:
        tuned, read = settings.prices, [index for factor in term for index in factor.reads]
        return (
            size_of(term) <= tuned.longest
            and len(set(read)) == len(read) <= tuned.most_columns
            and sum(factor.is_table for factor in term) < 2
            and all(self.rules.admits_part(factor.program) for factor in term)
        )

    def _sign(self, term: Term) -> int | None:
        dimensions, asked = self.rules.dimensions, self.rules.restrictions
        whole = Product((Parameter(1.0), *(factor.program for factor in term)))
        if dimensions and not dimensions.hold_for(whole):
            return None
        if asked is None:
            return 0
        needs: set[int | None] = set()
        for factor in term:
            read, traits = factor.reads, factor.shape.value
            others = [other.shape.value.sign for other in term if other is not factor]
            rest = None if None in others else math.prod(filter(None, others))
            curvature = traits.curvature if not _has_cap(factor) else None
            for wanted, own in (
                (asked.directions, traits.direction),
                (asked.curvatures, curvature),
            ):
                for sense in (sense for column, sense in wanted if column.index in read):
                    needs.add(own and rest and sense * own * rest)
            if not traits.is_bounded and any(c.index in read for c in asked.plateaus):
                return None
        needs.discard(0)
        return None if len(needs) > 1 else next(iter(needs), 0)


def _found(body: Program) -> Factor:
    price = settings.prices.found * body.cost + settings.prices.wave * bool(body.uses & WAVES)
    return Factor(body, columns_of(body)[0], Shape.FOUND, (), price, 0.0)


def _has_cap(factor: Factor) -> bool:
    """Whether the cut of a long tail bends a shape that would otherwise have no ceiling."""
    calls = (node.primitive for node in factor.program.nodes() if isinstance(node, Call))
    return not factor.shape.value.is_bounded and optional.minimum in calls


def constraint_check(
    columns: list[Column], sample: Sample, rules: Rules
) -> Callable[[Program], bool]:
    """Whether a whole model keeps to the constraints, as its terms alone cannot show of all."""
    if rules.restrictions is None and rules.dimensions is None:
        return lambda program: True
    rules = replace(_with_kinks(rules), max_size=sys.maxsize, max_nesting=sys.maxsize)
    return ConstraintCheck(FullSearch.of(columns, sample, rules).inputs, sample, rules).admits


def _with_kinks(rules: Rules) -> Rules:
    """`min` and `max` make the same kinks as `abs`, and so are allowed where it is."""
    kinks = (optional.minimum, optional.maximum) * (standard.absolute in rules.primitives)
    return replace(rules, primitives=(*rules.primitives, *kinks), max_nesting=rules.max_nesting + 1)
