"""Put programs with a constant for each level in the terms that the kernels know.

Each such constant becomes its population's value plus a column of each row's departure from it.
"""

from collections.abc import Sequence

import numpy as np

from polyfunc.fitting.timeline import Timeline
from polyfunc.language.program import LOOKUPS, Column, Lookup, Program, Sum, with_leaves


def lowered(
    programs: Sequence[Program], columns: np.ndarray
) -> tuple[Sequence[Program], np.ndarray]:
    """Programs with the same values and parameters but no `Lookup`, and the columns they read."""
    if not any(program.uses & LOOKUPS for program in programs):
        return programs, columns
    departures: list[np.ndarray] = []

    def lower(leaf: Program) -> Program:
        if not isinstance(leaf, Lookup):
            return leaf
        # A level that training did not see has the code -1.
        codes = columns[leaf.column.index].astype(np.intp)
        departures.append(np.append(leaf.values - leaf.value, 0.0)[codes])
        return Sum((leaf.population, Column(len(columns) + len(departures) - 1, leaf.name)))

    plain = [with_leaves(program, lower) for program in programs]
    if isinstance(columns, Timeline):  # its last two columns must stay last
        return plain, Timeline(np.vstack([columns, departures, columns[-2:]]), columns.history)
    return plain, np.vstack([columns, departures])


def lowered_positions(program: Program) -> np.ndarray:
    """Where each of its nodes is among those of the lowered program."""
    return np.cumsum([3 if isinstance(node, Lookup) else 1 for node in program.nodes()]) - 1
