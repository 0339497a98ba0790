"""Identities of sines and cosines, each way. After either, like terms may cancel."""

from collections.abc import Iterator

from polyfunc.language import standard
from polyfunc.language.algebra import expanded
from polyfunc.language.canonical import (
    add,
    call,
    is_call,
    multiply,
    rewrite,
    split_term,
    subtract,
    terms_of,
)
from polyfunc.language.program import HALF, Number, Program, bits

_WAVES = bits(standard.sin, standard.cos)
_CANCELLED = 1e-9  # of the largest coefficient


def identities(program: Program) -> Iterator[Program]:
    """The program with its angles split, and with its products of waves joined."""
    for rule in (_split, _joined) if program.uses & _WAVES else ():
        yield rewrite(expanded(rewrite(program, rule)), _without_cancelled)


def _is_wave(node: Program) -> bool:
    return is_call(node, standard.sin) or is_call(node, standard.cos)


def _split(node: Program) -> Program:
    """`sin(u + v)` as `sin(u)*cos(v) + cos(u)*sin(v)`, and the like."""
    angles = terms_of(node.args[0]) if _is_wave(node) else ()
    if len(angles) != 2 or isinstance(angles[0], Number):
        return node
    (sin_u, cos_u), (sin_v, cos_v) = [
        (call(standard.sin, a), call(standard.cos, a)) for a in angles
    ]
    if is_call(node, standard.sin):
        return add(multiply(sin_u, cos_v), multiply(cos_u, sin_v))
    return subtract(multiply(cos_u, cos_v), multiply(sin_u, sin_v))


def _joined(term: Program) -> Program:
    """`sin(u)*cos(v)` as `(sin(u + v) + sin(u - v))/2`, and the like."""
    coefficient, factors = split_term(term)
    waves = sorted(filter(_is_wave, factors), key=lambda wave: is_call(wave, standard.cos))
    if len(waves) != 2:
        return term
    (u,), (v,) = waves[0].args, waves[1].args
    sines = sum(is_call(wave, standard.sin) for wave in waves)
    function = standard.sin if sines == 1 else standard.cos
    apart, together = call(function, subtract(u, v)), call(function, add(u, v))
    total = subtract(apart, together) if sines == 2 else add(apart, together)
    return multiply(coefficient, HALF, *[f for f in factors if f not in waves], total)


def _without_cancelled(node: Program) -> Program:
    """Fitted coefficients cancel only to rounding."""
    sizes = {t: abs(split_term(t)[0].value) for t in terms_of(node) if t.uses & _WAVES}
    gone = [term for term, size in sizes.items() if size < _CANCELLED * max(sizes.values())]
    return add(*[term for term in terms_of(node) if term not in gone]) if gone else node
