"""Build the bank: every scheme's programs in order of size, as far as a quota allows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from hashlib import sha1
from itertools import islice, product

from polyfunc.fitting.sample import Sample
from polyfunc.fitting.screen import Bank, Screen
from polyfunc.language import standard
from polyfunc.language.canonical import call, indicator, multiply, negate, power
from polyfunc.language.loops import Element
from polyfunc.language.program import HALF, ONE, TWO, Column, Constant, Program
from polyfunc.language.rules import Rules
from polyfunc.language.types import Type
from polyfunc.schemes import SCHEMES
from polyfunc.schemes.calls import conditions, edges, is_angle
from polyfunc.schemes.monomials import differences, is_polynomial, monomials
from polyfunc.schemes.scheme import Inputs
from polyfunc.settings import settings


def enumerate_programs(inputs: Inputs, quota: int) -> list[Program]:
    shares = (scheme.ingredients(inputs, quota // 2) for scheme in SCHEMES)
    programs = dict.fromkeys(program for share in shares for program in share)
    return list(filter(inputs.rules.admits_part, programs))


def climbing_steps(inputs: Inputs) -> Iterator[Program]:
    """The factors by which the screen may extend a promising program."""
    narrow = len(inputs.numbers) <= settings.bank.narrow
    for column in inputs.numbers:
        for exponent in (1, -1, 2, -2, 0.5, -0.5) if narrow else (1, -1):
            yield power(column, Constant(exponent))
        if narrow:
            yield from (call(function, column) for function in (standard.sin, standard.cos))
            yield call(standard.log, column)
        if narrow and is_angle(inputs.values(column)):
            yield call(standard.exp, negate(column))
        if len(inputs.numbers) <= settings.bank.few:
            for exponent, function in product((2, 3), (standard.sin, standard.cos)):
                yield call(function, power(column, Constant(exponent)))
    for difference in islice(differences(inputs.numbers), settings.bank.pairs if narrow else 0):
        yield from (difference, power(difference, TWO), call(standard.cos, difference))
    yield from (power(edge, HALF) for edge in islice(edges(inputs), settings.bank.edges))
    for column in inputs.columns:
        if column.type is not Type.NUMBER:
            yield from map(indicator, conditions(column, inputs))


class FullSearch:
    """Enumerates programs as far as it is asked to. It never sees a target, so it can be shared."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self._programs: dict[int, list[Program]] = {}

    @cached_property
    def _steps(self) -> list[Program]:
        return list(filter(self.inputs.rules.admits_part, climbing_steps(self.inputs)))

    @cached_property
    def _shifts(self) -> list[Program]:
        """The small monomials that may be added to a factor."""
        numbers = self.inputs.numbers
        return [ONE, *islice(monomials(numbers), min(2 * len(numbers) * (len(numbers) + 2), 400))]

    @cached_property
    def _basics(self) -> list[Program]:
        """Small monomials, and the smallest of them times a column's sine or cosine."""
        polynomials = [
            ONE,
            *islice(filter(is_polynomial, self._shifts[1:]), settings.bank.wave_factors),
        ]
        few = self.inputs.numbers if len(self.inputs.numbers) <= settings.bank.narrow // 2 else []
        angles = [column for column in few if is_angle(self.inputs.values(column))]
        waves = [
            multiply(call(function, column), factor)
            for factor in polynomials
            for column in angles
            for function in (standard.cos, standard.sin)
        ]
        terms = self._shifts[1 : settings.bank.basics] + waves[: settings.bank.basics]
        return sorted(filter(self.inputs.rules.admits_part, terms), key=lambda term: term.cost)

    def only(self, columns: list[Column]) -> FullSearch:
        return FullSearch(replace(self.inputs, columns=columns))

    @classmethod
    def of(cls, columns: list[Column], sample: Sample, rules: Rules | None = None) -> FullSearch:
        """Leave out constant and repeated columns, which could only mislead."""
        distinct: dict[tuple[Type, bytes], Column] = {}
        for column in columns:
            values = sample.columns[column.index]
            if values.min() < values.max() and not isinstance(column, Element):
                distinct.setdefault((column.type, sha1(values).digest()), column)
        rows = sample.columns[:, :: 1 + len(sample) // settings.rows.grid].copy(order="C")
        elements = tuple(column for column in columns if isinstance(column, Element))
        return cls(Inputs(list(distinct.values()), rows, rules or Rules(), elements))

    def screen(self, quota: int, sample: Sample) -> Screen:
        """A screen over about `quota` programs, evaluated on the sample."""
        if quota not in self._programs:
            self._programs[quota] = enumerate_programs(self.inputs, quota)
        stores = (self._programs[quota], self._steps, self._shifts)
        bank, steps, shifts = (Bank.of(programs, sample.columns) for programs in stores)
        work = len(bank.programs) * (settings.work.bank_program + 10 * len(sample))
        return Screen(bank, steps, shifts, 2 / len(sample), work, self._basics)
