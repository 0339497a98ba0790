"""The composition scheme: feed programs into primitives."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from polyfunc.fitting.sample import Sample
from polyfunc.fitting.screen import Screen
from polyfunc.language import standard
from polyfunc.language.canonical import call, indicator, multiply, power
from polyfunc.language.program import HALF, Parameter, Program
from polyfunc.schemes.calls import all_waves, bends, conditions, plain_calls, rates, waves
from polyfunc.schemes.limits import first_order_shapes, second_order_shapes
from polyfunc.schemes.scheme import Derived, Hint, Inputs, Scheme
from polyfunc.schemes.starts import COMPOSED_STARTS, power_law, pursued


class Composition(Scheme):
    def ingredients(self, inputs: Inputs, quota: int) -> Iterator[Program]:
        for column in inputs.columns:
            yield from map(indicator, conditions(column, inputs))
        yield from islice(plain_calls(inputs), max(quota * 2 // 5, 8 * len(inputs.numbers)))
        yield from islice(bends(inputs), quota * 3 // 10)
        yield from islice(all_waves(inputs, quota), quota * 3 // 10)

    def elaborations(self, program: Program, inputs: Inputs) -> Iterator[Program]:
        return chain(rates(program, inputs), waves(program, inputs, 16))

    def starts(self, inputs: Inputs, sample: Sample, screen: Screen) -> Iterator[list[Derived]]:
        yield power_law(inputs, sample)
        yield from pursued(COMPOSED_STARTS, inputs, sample, screen)

    def generalizations(self, hint: Hint) -> Iterator[Derived]:
        growth = call(standard.exp, multiply(Parameter(0.0), hint.program))
        yield Derived("multiply by an exponential", multiply(hint.node, growth))

    def limits(self, hint: Hint) -> Iterator[Derived]:
        """Closed forms whose series begin with the binomial that the hint suggests."""
        yield from first_order_shapes(hint)
        yield from second_order_shapes(hint, hint.program, hint.values)
        if hint.program.positive and not hint.program.parameters:
            yield from second_order_shapes(hint, power(hint.program, HALF), np.sqrt(hint.values))
