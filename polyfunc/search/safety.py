"""How a formula behaves on rows like the table's, which it was not fitted to."""

import numpy as np

from polyfunc.fitting.evaluation import trace
from polyfunc.fitting.sample import Sample
from polyfunc.language import standard
from polyfunc.language.canonical import is_call
from polyfunc.language.program import Column, Power, Program
from polyfunc.language.types import Type

_PROBES = 512


class Probes:
    """Made-up rows on the lines through pairs of real rows, within each column's range."""

    def __init__(self, columns: list[Column], sample: Sample, rng: np.random.Generator) -> None:
        here, there = sample.columns[:, rng.integers(len(sample), size=(2, _PROBES))].swapaxes(0, 1)
        self._rows, share = here.copy(order="C"), rng.uniform(-0.25, 0.75, _PROBES)
        for index in (column.index for column in columns if column.type is Type.NUMBER):
            moved, values = (
                here[index] + share * (there[index] - here[index]),
                sample.columns[index],
            )
            self._rows[index] = moved.clip(values.min(), values.max())
        low, high = sample.target.min(), sample.target.max()
        self._plausible = low - (high - low), high + (high - low)

    def is_safe(self, program: Program) -> bool:
        """Whether it is defined, tame and free of poles between and around the rows."""
        values, _ = trace(program, self._rows, np.ones(_PROBES))
        low, high = self._plausible
        is_tame = low <= values[-1].min() <= values[-1].max() <= high
        return bool(is_tame) and not has_pole(program, values)


def has_pole(program: Program, values: np.ndarray) -> bool:
    """Whether a divisor changes its sign among the points at which the program was traced."""
    for position, node in enumerate(program.nodes()):
        if isinstance(node, Power) and values[position - 1].min() < 0:
            base = values[position - 1 - node.exponent.size]
        elif is_call(node, standard.tan):
            base = np.cos(values[position - 1])
        else:
            continue
        if base.min() < 0 < base.max():
            return True
    return False
