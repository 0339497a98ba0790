"""Measure the exponents that a search has pinned at simple values."""

import numpy as np

from polyfunc.explain.text import to_text
from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.inference.estimate import Estimate, Exponent, estimate
from polyfunc.language import standard
from polyfunc.language.optional import OPTIONAL
from polyfunc.language.program import (
    Call,
    Constant,
    Parameter,
    Power,
    Product,
    Program,
    columns_of,
    with_leaves,
    with_node,
)
from polyfunc.model.fit import maximize
from polyfunc.stats.constants import Constants

_UNPRINTED = (1, 1 / 2)  # they show as a division, or as a root
_STEPS, _TOLERANCE = 30, 1e-12


def freed_exponents(found: Estimate, sample: Sample) -> tuple[Exponent, ...]:
    """The whole and half exponents that it prints, from one fit in which all of them are free."""
    powers = [(path, node) for path, node in found.program.walk() if _is_pinned(node)]
    if not found.is_noisy or sample.resolution or not 0 < len(powers) < found.freedom:
        return ()
    program = found.unrounded
    for path, _ in powers:  # inner ones come first, so the paths hold
        program = with_node(program, path, _freed(program.at(path), str(path)))
    if not (fitted := maximize(program, sample, found.likelihood, Fitter(), _STEPS, _TOLERANCE)):
        return ()
    free = estimate(fitted.program, sample, fitted.likelihood, found.robust)
    places = {node.name: place for place, node in enumerate(Constants(free.program).nodes)}
    measured = np.column_stack([free.values, free.std_errors]).tolist()
    return tuple(
        Exponent(to_text(power), value, error, free.error_freedom)
        for path, power in powers
        for value, error in [measured[places[str(path)]]]
    )


def _is_pinned(node: Program) -> bool:
    if not (isinstance(node, Power) and isinstance(node.exponent, Constant)):
        return False
    value = node.exponent.value
    return (2 * value).is_integer() and abs(value) not in _UNPRINTED and bool(columns_of(node.base))


def _freed(power: Program, name: str) -> Program:
    """The power with a fitted exponent.

    A negative base has only whole powers, so its size is raised, and an odd power keeps its sign.
    """
    base, exponent = power.args
    assert isinstance(exponent, Constant)
    if base.positive:
        return Power(base, Parameter(exponent.value, name))
    size = Power(Call(standard.absolute, (base,)), Parameter(exponent.value, name))
    if exponent.value % 2 != 1:
        return size
    held = with_leaves(base, lambda n: Constant(n.value) if isinstance(n, Parameter) else n)
    return Product((Call(OPTIONAL["sign"], (held,)), size))
