"""How a formula behaves on rows like the table's, which it was not fitted to."""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from polyfunc.fitting.evaluation import evaluate, trace
from polyfunc.fitting.sample import Sample
from polyfunc.language import standard
from polyfunc.language.canonical import is_call
from polyfunc.language.program import Column, Power, Program
from polyfunc.language.types import Type

_BETWEEN, _CROSSED = 512, 2048  # rows
_STRETCH = 1.15  # new rows reach a little further into the corners than those seen


class Probes:
    """Made-up rows, within each column's range."""

    def __init__(self, columns: list[Column], sample: Sample, rng: np.random.Generator) -> None:
        numbers = [column.index for column in columns if column.type is Type.NUMBER]
        self._between = _between(numbers, sample, rng)
        self._crossed = _crossed(numbers, sample, rng)
        self._low, self._high = sample.target.min(), sample.target.max()
        self._typical_weight = math.sqrt(np.median(sample.unit_weights**2) * len(sample))

    def is_safe(self, program: Program) -> bool:
        """Whether it is defined, tame and free of poles between and around the rows."""
        values, _ = trace(program, self._between, np.ones(_BETWEEN))
        is_tame = self._excess(values[-1]).max() <= self._high - self._low
        return bool(is_tame) and not has_pole(program, values)

    def wildness(self, program: Program) -> float:
        """The loss that it would add by leaving the target's range on new combinations."""
        excess = self._typical_weight * self._excess(evaluate(program, self._crossed))
        return float(np.nan_to_num(np.mean(excess**2), nan=math.inf))

    def _excess(self, values: np.ndarray) -> np.ndarray:
        return np.abs(values - values.clip(self._low, self._high))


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


def _between(numbers: list[int], sample: Sample, rng: np.random.Generator) -> np.ndarray:
    """Rows on the lines through pairs of real rows."""
    here, there = rng.integers(len(sample), size=(2, _BETWEEN))
    probes, share = sample.columns.take(here, axis=1), rng.uniform(-0.25, 0.75, _BETWEEN)
    for index in numbers:
        values = sample.columns[index]
        moved = values[here] + share * (values[there] - values[here])
        probes[index] = moved.clip(values.min(), values.max())
    return probes


def _crossed(numbers: list[int], sample: Sample, rng: np.random.Generator) -> np.ndarray:
    """Rows with the columns' own values and correlations, in new combinations.

    The sum of two rows' normal scores is correlated as each row's are.
    """
    rows = len(sample)
    here, there = rng.integers(rows, size=(2, _CROSSED))
    probes, normal = sample.columns.take(here, axis=1), ndtri((np.arange(rows) + 0.5) / rows)
    scores = np.empty(rows)
    for index in numbers:
        order = sample.columns[index].argsort(kind="stable")
        scores[order] = normal
        shares = ndtr(_STRETCH * (scores[here] + scores[there]) / math.sqrt(2))
        probes[index] = sample.columns[index, order[(shares * rows).astype(int).clip(0, rows - 1)]]
    return probes
