"""Limits on a formula's named constants."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
lazy from scipy import optimize

from polyfunc.language import standard
from polyfunc.language.program import (
    TWO,
    Call,
    Constant,
    Lookup,
    Parameter,
    Power,
    Product,
    Program,
    Sum,
    with_leaves,
)
from polyfunc.stats.constants import Constants

_OPEN = (-math.inf, math.inf)


@dataclass(frozen=True)
class Bounds:
    """The least and the greatest value of some constants, by name. False if there are none."""

    limits: Mapping[str | None, tuple[float, float]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.limits)

    def of(self, constants: Constants) -> np.ndarray:
        """A row of the lower bounds, and a row of the upper ones."""
        return np.reshape(
            [self.limits.get(node.name, _OPEN) for node in constants.nodes], (-1, 2)
        ).T

    def clipped(self, program: Program) -> Program:
        if not self:
            return program
        constants = Constants(program)
        return constants.at(constants.values.clip(*self.of(constants)))

    def reached(self, constants: Constants) -> np.ndarray:
        """Marks the constants that lie on a bound."""
        return (constants.values == self.of(constants)).any(axis=0)

    def step(self, constants: Constants, slopes: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """The values after a Gauss-Newton step that stays within the bounds."""
        values, (low, high) = constants.values, self.of(constants)
        if not (len(values) and (length := np.hypot.reduce(residuals, initial=0.0))):
            return values
        lengths = np.hypot.reduce(slopes, axis=1, initial=0.0)
        units = length / np.where(lengths > 0, lengths, length)
        room = (low - values) / units, (high - values) / units
        found = optimize.lsq_linear(slopes.T * units / length, residuals / length, room, "bvls")
        moved = (values + found.x * units).clip(low, high)
        return np.select([found.active_mask < 0, found.active_mask > 0], [low, high], moved)

    def folded(self, program: Program) -> Program:
        """The same curve, written so that any values of its constants keep to the bounds.

        A constant between two bounds becomes `low + (high - low)*sin(u)**2`, and one with a single
        bound becomes `bound + u**2` or `bound - u**2`. `unfolded` gives the way back.
        """

        def fold(leaf: Program) -> Program:
            if not (isinstance(leaf, Parameter) and leaf.name in self.limits):
                return leaf
            edge, reach, is_closed = self._frame(leaf.name)
            root = math.sqrt((np.clip(leaf.value, *self.limits[leaf.name]) - edge) / reach)
            free: Program = Parameter(math.asin(root) if is_closed else root, leaf.name, leaf.tie)
            free = Call(standard.sin, (free,)) if is_closed else free
            inward = Product((Constant(reach), Power(free, TWO)))
            return Sum((Constant(edge), inward)) if edge else inward

        return with_leaves(program, fold)

    def unfolded(self, folded: Program, original: Program) -> Program:
        """The original program, at the values that a fit of the folded one stands for."""

        def unfold(node: Parameter | Lookup) -> float:
            if node.name not in self.limits:
                return node.value
            edge, reach, is_closed = self._frame(node.name)
            root = math.sin(node.value) if is_closed else node.value
            return edge + reach * root * root

        values = np.array(list(map(unfold, Constants(folded).nodes)))
        return self.clipped(Constants(original).at(values))

    def _frame(self, name: str | None) -> tuple[float, float, bool]:
        """A finite bound, the way inwards from it, and whether that ends at another."""
        low, high = self.limits[name]
        if math.isfinite(high - low):
            return low, high - low, True
        return (low, 1.0, False) if math.isfinite(low) else (high, -1.0, False)


UNBOUNDED = Bounds()
