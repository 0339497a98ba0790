"""The constants of a system as one vector, with those that have a value for each run."""

import copy
from collections.abc import Sequence

import numpy as np

from polyfunc.fitting.evaluation import context_of
from polyfunc.language.program import (
    LOOKUPS,
    Call,
    Column,
    Level,
    Lookup,
    Parameter,
    Product,
    Program,
    Sum,
    with_leaves,
)
from polyfunc.language.standard import equals
from polyfunc.language.tokens import TOKEN
from polyfunc.stats.constants import Constants

_FIRST_SPREAD = 0.5  # of the population's value
_LEAST_SPREAD = 1e-9


class Unknowns:
    """A system's distinct constants, and after them each level's departure from its population.

    Attributes:
        lookups: For the place of each constant that has levels, where their departures are.
        spreads: The standard deviation of those departures, which are Gaussian about zero.
        arrays: The system as the kernels take it.
    """

    def __init__(self, system: Program, states: Sequence[Column]) -> None:
        self.constants = constants = Constants(system)
        self.values, slots = self.values_of(system), constants.slots
        self.lookups: dict[int, slice] = {}
        self.spreads: dict[int, float] = {}
        if system.uses & LOOKUPS:
            system, slots = self._lowered()
        rows = np.array([state.index for state in states])
        self.arrays = np.frombuffer(system.code, TOKEN), rows, slots, context_of(self.values)

    @property
    def precisions(self) -> np.ndarray:
        precisions = np.zeros(len(self.values))
        for place, own in self.lookups.items():
            precisions[own] = self.spreads[place] ** -2
        return precisions

    def values_of(self, system: Program) -> np.ndarray:
        """The vector, from the same system with any constants."""
        values = self.constants.distinct(system.parameters)
        if not system.uses & LOOKUPS:
            return values
        nodes = [node for node in Constants(system).nodes if isinstance(node, Lookup)]
        return np.concatenate([values, *(node.values - node.value for node in nodes)])

    def at(self, values: np.ndarray) -> Program:
        if not self.lookups:
            return self.constants.at(values)
        nodes: list[Program] = []
        for place, node in enumerate(self.constants.nodes):
            nodes.append(own := Parameter(values[place], node.name, node.tie))
            if isinstance(node, Lookup):
                levels = own.value + values[self.lookups[place]]
                nodes[-1] = Lookup(own, node.column, levels, self.spreads[place], len(levels) - 1)
        return self.constants.replaced(nodes)

    def pooled(self, values: np.ndarray, precision: np.ndarray) -> Unknowns:
        """With the spreads that these values, of this precision, make likeliest (MacKay)."""
        scales = np.sqrt(precision.diagonal()).clip(1e-150)
        variances = np.linalg.pinv(precision / scales / scales[:, None]).diagonal() / scales**2
        pooled = copy.copy(self)
        pooled.spreads = {}
        for place, own in self.lookups.items():
            measured = np.sum(1 - variances[own] / self.spreads[place] ** 2)
            spread = np.sqrt(np.sum(values[own] ** 2) / max(measured, 0.1))
            pooled.spreads[place] = float(max(spread, _LEAST_SPREAD * abs(values[place]), 1e-100))
        return pooled

    def _lowered(self) -> tuple[Program, np.ndarray]:
        """Each lookup as its population plus a departure for each level, where that holds."""
        end = len(self.constants)
        for place, node in enumerate(self.constants.nodes):
            if isinstance(node, Lookup):
                self.lookups[place] = slice(end, end := end + len(node.values))
                self.spreads[place] = node.spread or _FIRST_SPREAD * abs(node.value) or 1.0
        places, slots = iter(self.constants.slots.tolist()), []

        def lower(leaf: Program) -> Program:
            if not leaf.parameters:
                return leaf
            slots.append(place := next(places))
            if not isinstance(leaf, Lookup):
                return Parameter(0.0)
            slots.extend(range(len(self.values))[self.lookups[place]])
            tests = (
                Call(equals, (leaf.column, Level(leaf.column, k))) for k in range(len(leaf.values))
            )
            return Sum((Parameter(0.0), *(Product((Parameter(0.0), test)) for test in tests)))

        return with_leaves(self.constants.program, lower), np.array(slots)
