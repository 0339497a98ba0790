"""The symmetries of a user's primitive, found by moving the arguments of its examples."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from polyfunc.language.primitive import Primitive
from polyfunc.language.types import Type

MOST_PROBED = 6  # arguments; the scalings to try grow as 3**n
_STRETCH, _SHIFT = 1.7, 0.37


class Scaling(NamedTuple):
    """Multiplying each argument by `s**power` multiplies the result by `s**degree`."""

    powers: tuple[int, ...]
    degree: float


@cache
def scalings(primitive: Primitive) -> list[Scaling]:
    """All those with powers of 0, 1 and -1, the ones that move the fewest arguments first."""
    if not primitive.examples or len(primitive.inputs) > MOST_PROBED:
        return []
    options = [(0, 1, -1) if kind is Type.NUMBER else (0,) for kind in primitive.inputs]
    found = []
    for powers in sorted(product(*options), key=np.count_nonzero)[1:]:
        factor = _factor(primitive, [_STRETCH**power for power in powers], [0.0] * len(powers))
        if factor > 0:
            found.append(Scaling(powers, round(math.log(factor, _STRETCH), 6)))
    return found


def is_shift_invariant(primitive: Primitive, places: Sequence[int]) -> bool:
    """Whether adding one number to all these arguments changes nothing."""
    shifts = [_SHIFT * (place in places) for place in range(len(primitive.inputs))]
    return math.isclose(_factor(primitive, [1.0] * len(shifts), shifts), 1.0, rel_tol=1e-6)


def has_parity(primitive: Primitive, place: int) -> bool:
    """Whether it is even or odd in this argument, whose sign then adds nothing."""
    signs = [-1.0 if k == place else 1.0 for k in range(len(primitive.inputs))]
    return math.isclose(abs(_factor(primitive, signs, [0.0] * len(signs))), 1.0, rel_tol=1e-6)


@np.errstate(all="ignore")
def is_flat(primitive: Primitive, place: int) -> bool:
    """Whether the result has no slope in this argument."""
    return all(
        primitive.value(*point)
        == primitive.value(*point[:place], point[place] * (1 + 1e-7), *point[place + 1 :])
        for point in primitive.examples
    )


@cache
@np.errstate(all="ignore")
def _largest_first(primitive: Primitive) -> list[tuple[float, tuple[float, ...]]]:
    pairs = [(primitive.value(*point), point) for point in primitive.examples]
    return sorted(pairs, key=lambda pair: -abs(pair[0]))


@np.errstate(all="ignore")
def _factor(primitive: Primitive, scales: Sequence[float], shifts: Sequence[float]) -> float:
    """What this move multiplies the result by, or NaN if that varies between the examples."""
    examples, factor = _largest_first(primitive), math.nan
    rounding = 1e-12 * min(abs(examples[0][0]), 1.0)
    for before, point in examples:
        after = primitive.value(*[v * a + b for v, a, b in zip(point, scales, shifts, strict=True)])
        if math.isnan(after):
            continue
        if math.isnan(factor) and before:
            factor = after / before
        if not math.isclose(after, factor * before, rel_tol=1e-6, abs_tol=rounding):
            return math.nan
    return factor
