"""Integrate a fitted system from a start."""

from collections.abc import Sequence

import numpy as np

from polyfunc.dynamics.unknowns import Unknowns
from polyfunc.kernels.integrate import integrate
from polyfunc.language.program import Column, Lookup, Parameter, Program, columns_of, with_leaves
from polyfunc.language.types import Type

_TOLERANCE = 1e-9
_SMALL = 1e-3  # of a state's usual size. Below that, its error need not shrink with it
_MOST_STEPS = 200_000  # besides a few for each time. They take a second or two


def simulated(
    system: Program,
    states: Sequence[Column],
    time: Column,
    table: np.ndarray,
    start: np.ndarray,
    sizes: np.ndarray,
    code: int = -1,
) -> tuple[np.ndarray, np.ndarray]:
    """The states on each row of the table, and their slopes on the start and on the constants.

    `sizes` are the states' usual ones. Constants for each level take their values at this level's
    `code`. Both arrays are NaN from where the path explodes or leaves its equations' domain.
    """

    def at_level(leaf: Program) -> Program:
        if not isinstance(leaf, Lookup):
            return leaf
        return Parameter(np.append(leaf.values, leaf.value)[code], leaf.name, leaf.tie)

    unknowns = Unknowns(with_leaves(system, at_level), states)
    is_held = np.zeros(len(table), bool)
    is_held[[c.index for c in columns_of(system) if c.type is not Type.NUMBER]] = True
    rows, count = table.shape[1], len(start)
    path = np.full((rows, count), np.nan)
    slopes = np.full((rows, count, count + len(unknowns.values)), np.nan)
    path[0], slopes[0] = start, np.eye(*slopes.shape[1:])
    floors = np.minimum(_SMALL * sizes.clip(1e-150), np.where(start != 0, np.abs(start), np.inf))
    integrate(
        unknowns.arrays,
        unknowns.values,
        np.ascontiguousarray(table),
        is_held,
        table[time.index].copy(),
        floors,
        _TOLERANCE,
        _MOST_STEPS + 4 * rows,
        path,
        slopes,
    )
    return path, slopes
