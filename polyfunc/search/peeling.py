"""Set aside the parts of a formula that look right, so that a search can dwell on the rest.

A formula that imitates a law usually has most of it, and many mentions of one column where a
single function of it should be.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from polyfunc.language import standard
from polyfunc.language.canonical import add, call, is_call, multiply, terms_of
from polyfunc.language.program import ONE, ZERO, Column, Product, Program, Sum, columns_of


class Peeled(NamedTuple):
    """A formula as `offset + scale*core`."""

    offset: Program
    scale: Program
    core: Program


def peel(program: Program, rng: np.random.Generator) -> Peeled:
    """Keep in the core what reads one random column, favouring those that are read most often."""
    mentions = Counter(node for node in program.nodes() if isinstance(node, Column))
    if not mentions:
        return Peeled(ZERO, ONE, program)
    odds = np.array([*mentions.values()], float) ** 3
    chosen = [*mentions][rng.choice(len(odds), p=odds / odds.sum())]
    offset: Program = ZERO
    scale: Program = ONE
    while program.args:
        parts = program.args if type(program) is Sum else _factors(program)
        kept = [part for part in parts if chosen in columns_of(part)]
        kept = [part for part in kept if not _stands_apart(part, kept)] or kept
        others = [part for part in parts if part not in kept]
        if type(program) is Sum:
            offset, program = add(offset, multiply(scale, add(*others))), add(*kept)
        else:
            scale, program = multiply(scale, *others), multiply(*kept)
        if len(kept) > 1 or not others:
            break
    return Peeled(offset, scale, program)


def _factors(term: Program) -> list[Program]:
    factors: list[Program] = []
    for factor in term.args if type(term) is Product else (term,):
        if is_call(factor, standard.exp):
            factors += [call(standard.exp, part) for part in terms_of(factor.args[0])]
        else:
            factors.append(factor)
    return factors


def _stands_apart(part: Program, parts: list[Program]) -> bool:
    """Whether it has a column of its own and one constant at most, and so is probably right."""
    elsewhere = {column for other in parts if other is not part for column in columns_of(other)}
    return len(part.parameters) < 2 and not elsewhere.issuperset(columns_of(part))
