"""What a skeleton leaves open, such as a scale that two parts share, and a convention for it."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
lazy from scipy.sparse.csgraph import connected_components

from polyfunc.fitting.fitter import EXACT_LOSS, Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.language.parser import canonical_form
from polyfunc.language.program import (
    Constant,
    Number,
    Parameter,
    Product,
    Program,
    Sum,
    population_of,
    with_leaves,
)
from polyfunc.language.template import Template, values_in
from polyfunc.stats.constants import Constants
from polyfunc.stats.linearization import NEGLIGIBLE, invert
from polyfunc.templates.joint import Filling, fitted, specialized

_ROWS = 512
_ROUNDING = 1e-10  # of slopes that pass through a whole formula
_SAME_LOSS = 1e-4


def unidentified(template: Template, sample: Sample) -> list[list[str]]:
    """The groups of scales, offsets and named constants that can change together with no effect."""
    general = template.rewritten(_rescalable)
    labels = {
        own: f"the {kind} of {name}"
        for name in general.parts
        for own, kind in zip(values_in(general.named_body(name)), ("offset", "scale"), strict=False)
    }
    slopes = _slopes(Constants(population_of(general.whole)), sample)
    sizes = np.abs(slopes).max(axis=1, keepdims=True).clip(np.finfo(float).tiny)
    is_linked = np.abs(_blind_projection(slopes / sizes)) > NEGLIGIBLE
    _, groups = connected_components(is_linked)
    names = np.array([labels.get(name, name) for name in values_in(general.whole)])
    return [names[groups == group].tolist() for group in np.unique(groups[is_linked.diagonal()])]


def identified(filling: Filling, parts: Sequence[str], rows: Sample, fitter: Fitter) -> Filling:
    """The same function, with each constant of these parts that others can make up for pinned."""
    for trial in _with_one_pinned(filling.template, parts, rows):
        pinned = fitted(trial, rows, fitter)
        if pinned.loss <= filling.loss * (1 + _SAME_LOSS) + EXACT_LOSS:
            return identified(pinned, parts, rows, fitter)
    return filling


def simplest(template: Template, rows: Sample, fitter: Fitter, shorten: bool = True) -> Filling:
    """Without needless or redundant constants. Merging two offsets can leave one that is zero."""
    special = specialized(template, rows, fitter, shorten)
    if special.loss == math.inf:
        return special
    pinned = identified(special, list(template.parts), rows, fitter)
    return special if pinned is special else specialized(pinned.template, rows, fitter, shorten)


def _with_one_pinned(template: Template, parts: Sequence[str], rows: Sample) -> Iterator[Template]:
    """An offset at 0, or else a scale at 1. The later parts give theirs up to the earlier."""
    constants, names = Constants(population_of(template.whole)), list(values_in(template.whole))
    values = constants.values
    projection = _blind_projection(_slopes(constants, rows) * values[:, None])
    # For each, the relative changes in all the constants that make up for a change in it.
    rates = {
        place: projection[place] / projection[place, place]
        for part in reversed(parts)
        for place in map(names.index, values_in(template.named_body(part)))
        if projection[place, place] > NEGLIGIBLE
    }
    for pin in (0, 1):
        for place, rate in rates.items():
            rescaled = np.sign(values[place]) ** rate.round() * abs(values[place]) ** -rate
            moved = values * (rescaled if pin else 1 - rate)
            start = template.with_values(dict(zip(names, moved.tolist(), strict=True)))
            yield _with_constant(start, names[place], pin)


def _with_constant(template: Template, name: str | None, value: float) -> Template:
    def pin(leaf: Program) -> Program:
        return Constant(value) if isinstance(leaf, Parameter) and leaf.name == name else leaf

    bodies = {part: with_leaves(template.named_body(part), pin) for part in template.parts}
    return template.with_bodies(bodies).rewritten(canonical_form)


def _slopes(constants: Constants, sample: Sample) -> np.ndarray:
    rows = sample.thinned(_ROWS)
    return constants.slopes(constants.values, rows.columns, rows.unit_weights)


def _blind_projection(slopes: np.ndarray) -> np.ndarray:
    """Onto the directions in which the constants can move without any effect."""
    basis = np.linalg.qr(invert(slopes, _ROUNDING).blind)[0]
    return basis @ basis.T


def _rescalable(body: Program) -> Program:
    """The body with no constants to fit but an offset and then, if it varies, a scale."""
    held = with_leaves(body, lambda n: Constant(n.value) if isinstance(n, Parameter) else n)
    scaled = held if isinstance(held, Number) else Product((Parameter(1.0), held))
    return Sum((Parameter(0.0), scaled))
