"""Replace an approximation by a closed form.

A search often reaches a series or a fraction that only imitates the law. It still shows which
product of columns the law is a function of, so every shape can be tried on that product.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.language.algebra import monomial
from polyfunc.language.canonical import multiply, power, split_factor, split_term
from polyfunc.language.program import MINUS_ONE, Column, Parameter, Product, Program
from polyfunc.language.types import Type
from polyfunc.schemes import SCHEMES
from polyfunc.schemes.scheme import Derived, Hint, Inputs
from polyfunc.search.moves.linearization import Linearization


def inner_variables(program: Program) -> list[Program]:
    """The products that a program's terms are powers of, the most frequent first."""
    found: Counter[Program] = Counter()
    for node in program.nodes():
        if type(node) is Product and (exponents := _lowest_terms(node)):
            found[monomial(exponents)] += 1
    return [variable for variable, _ in found.most_common()]


def _lowest_terms(term: Program) -> dict[Program, float]:
    """A term's exponents over the smallest of them, with the first one positive."""
    powers = [split_factor(factor) for factor in split_term(term)[1]]
    exponents = {
        base: exponent.value
        for base, exponent in powers
        if type(base) is Column or _is_plain_sum(base)
    }
    largest = max(map(abs, exponents.values()), default=0.0)
    exponents = {base: value for base, value in exponents.items() if abs(value) > 0.15 * largest}
    if not exponents:
        return {}
    unit = np.copysign(min(map(abs, exponents.values())), next(iter(exponents.values())))
    return {base: round(2 * value / unit) / 2 for base, value in exponents.items()}


def _is_plain_sum(base: Program) -> bool:
    """Whether it is a sum of columns, such as `a - b`."""
    return (
        len(base.args) > 1
        and base.type is Type.NUMBER
        and all([type(factor) for factor in split_term(term)[1]] == [Column] for term in base.args)
    )


def reshapings(root: Linearization, inputs: Inputs) -> Iterator[tuple[bytes, Iterator[Derived]]]:
    """Families of children, each with a key by which one tried before can be skipped."""
    for position, (path, node) in sorted(enumerate(root.nodes), key=lambda pair: len(pair[1][0])):
        if (path and type(node) is not Product) or not root.is_arithmetic(path, node):
            continue
        factors = split_term(node)[1]
        curved = [factor for factor in factors if type(split_factor(factor)[0]) is not Column]
        for removed in [curved, *([factor] for factor in curved if len(curved) > 1)]:
            kept = multiply(*[factor for factor in factors if factor not in removed])
            for variable in inner_variables(Product(tuple(removed)))[:1] if removed else ():
                rest = root.program.code.replace(node.code, b"")
                yield (
                    rest + kept.code + variable.code,
                    _shapes(root, position, kept, variable, inputs),
                )


def _shapes(
    root: Linearization, position: int, kept: Program, variable: Program, inputs: Inputs
) -> Iterator[Derived]:
    columns, path = root.sample.columns, root.nodes[position][0]
    values, wanted = evaluate(variable, columns), root.values[position]
    if values.min() > 0:
        logarithm = np.log(values) - np.log(values).mean()
        slope = (
            logarithm @ np.log(np.abs(wanted / evaluate(kept, columns))) / (logarithm @ logarithm)
        )
        kept = multiply(kept, power(variable, Parameter(float(np.nan_to_num(slope)))))
    weighted = root.adjoints[position] * evaluate(kept, columns)
    scale = weighted @ (root.adjoints[position] * wanted) / (weighted @ weighted)
    node = multiply(Parameter(float(scale)), kept)
    for argument, at in ((variable, values), (power(variable, MINUS_ONE), 1 / values)):
        for hint in (Hint(node, argument, at, rising, inputs) for rising in (True, False)):
            for scheme in SCHEMES if hint.has_scale else ():
                neutral = scheme.generalizations(hint) if hint.rising else ()
                for move, program in chain(scheme.limits(hint), neutral):
                    yield root.replaced(path, Derived(f"reshape: {move}", program))
