"""The rational-expression scheme: a polynomial over a polynomial in existing programs."""

from collections.abc import Iterator
from itertools import chain, combinations, islice

import numpy as np

from polyfunc.fitting.sample import Sample
from polyfunc.fitting.screen import Screen
from polyfunc.language.canonical import add, divide, multiply, power, subtract
from polyfunc.language.program import MINUS_ONE, ONE, TWO, Constant, Parameter, Program
from polyfunc.schemes.monomials import differences, monomials, sums
from polyfunc.schemes.scheme import Derived, Hint, Inputs, Scheme
from polyfunc.schemes.starts import RATIONAL_STARTS, pursued


class Rational(Scheme):
    def ingredients(self, inputs: Inputs, quota: int) -> Iterator[Program]:
        yield ONE
        yield from islice(monomials(inputs.numbers), max(quota * 4 // 5, 2 * len(inputs.numbers)))
        yield from islice(_binomial_powers(inputs), quota // 5)

    def starts(self, inputs: Inputs, sample: Sample, screen: Screen) -> Iterator[list[Derived]]:
        """`y*Q = P` is linear in the coefficients, so sparse P and Q can be selected directly."""
        return pursued(RATIONAL_STARTS, inputs, sample, screen)

    def generalizations(self, hint: Hint) -> Iterator[Derived]:
        binomial = add(Parameter(1.0), multiply(Parameter(0.0), hint.program))
        yield Derived("multiply by a binomial", multiply(hint.node, binomial))
        yield Derived("divide by a binomial", divide(hint.node, binomial))
        # The exponent cannot cross zero in a fit, so start it on both sides.
        for exponent in (0.5, -0.5):
            yield Derived(
                "binomial power", multiply(hint.node, power(binomial, Parameter(exponent)))
            )

    def limits(self, hint: Hint) -> Iterator[Derived]:
        """Saturation, or a pole just beyond the rows: both are far from the first-order step."""
        for argument, values in (
            (hint.program, hint.values),
            (power(hint.program, TWO), hint.values**2),
        ):
            magnitudes = np.abs(values)
            for exponent in (-1, -2, -0.5, 0.5):
                grows = hint.rising == (exponent > 0)
                reach = 1 / magnitudes.mean() if grows else -0.5 / magnitudes.max()
                binomial = add(ONE, multiply(Parameter(float(hint.boldness * reach)), argument))
                yield Derived(
                    "binomial power", multiply(hint.node, power(binomial, Constant(exponent)))
                )


def _binomial_powers(inputs: Inputs) -> Iterator[Program]:
    numbers = inputs.numbers
    for difference in differences(numbers):
        yield from (difference, power(difference, TWO))
    shifts = (add(column, unit) for column in numbers for unit in (ONE, MINUS_ONE))
    for binomial in chain(shifts, sums(numbers)):
        yield from (binomial, power(binomial, MINUS_ONE))
    for difference in differences(numbers):
        yield from (power(difference, MINUS_ONE), power(difference, Constant(-2)))
    for a, b in combinations([power(column, TWO) for column in numbers], 2):
        yield from (power(subtract(a, b), MINUS_ONE), power(add(a, b), MINUS_ONE))
