"""How a formula behaves on rows like the table's, which it was not fitted to."""

from typing import NamedTuple

import numpy as np

from polyfunc.fitting.evaluation import evaluate, jacobian, trace
from polyfunc.fitting.sample import Sample
from polyfunc.fitting.screen import orthonormal_basis
from polyfunc.language import standard
from polyfunc.language.canonical import is_call
from polyfunc.language.program import Column, Power, Program, columns_of
from polyfunc.language.types import Type

_PROBES = 512
_EXTREMES = 3  # rows at each end of a column
_HIGH_LEVERAGE, _MOST_LEVERAGE = 0.25, 0.995


class Probes:
    """Made-up rows: on the lines through pairs of real rows, and just beyond the extreme ones."""

    def __init__(self, columns: list[Column], sample: Sample, rng: np.random.Generator) -> None:
        here, there = sample.columns[:, rng.integers(len(sample), size=(2, _PROBES))].swapaxes(0, 1)
        self._rows, share = here.copy(order="C"), rng.uniform(-0.25, 0.75, _PROBES)
        self._numbers = {column for column in columns if column.type is Type.NUMBER}
        for index in (column.index for column in self._numbers):
            moved = here[index] + share * (there[index] - here[index])
            self._rows[index] = moved.clip(sample.columns[index].min(), sample.columns[index].max())
        self._sample = sample
        self._edges: dict[Column, _Edges] = {}

    def is_safe(self, program: Program) -> bool:
        """Whether it is defined, tame and free of poles between and around the rows."""
        values, _ = trace(program, self._rows, np.ones(_PROBES))
        low, high = self._range(1.0)
        is_tame = low <= values[-1].min() <= values[-1].max() <= high
        return bool(is_tame) and not has_pole(program, values)

    def loss_on_new_rows(self, program: Program) -> float:
        """What as many new rows would add to its loss, beyond the noise and the usual optimism."""
        return self._hidden_loss(program) + self._loss_beyond(program)

    def _hidden_loss(self, program: Program) -> float:
        """A row with a constant nearly to itself hides its error, which leaving it out shows."""
        sample = self._sample
        basis = orthonormal_basis(jacobian(program, sample.columns, sample.unit_weights))
        leverages = (basis**2).sum(axis=0).clip(max=_MOST_LEVERAGE)
        lone = leverages > max(_HIGH_LEVERAGE, 3 * leverages.mean())
        errors = sample.residuals(evaluate(program, sample.columns))[lone]
        return float(errors**2 @ ((1 - leverages[lone]) ** -2 - 1))

    def _loss_beyond(self, program: Program) -> float:
        """About one new row lies beyond each end of each column, where a curve may run wild."""
        loss = 0.0
        for column in filter(self._numbers.__contains__, columns_of(program)):
            if column not in self._edges:
                self._edges[column] = _Edges.of(column, self._sample)
            rows, weights, reach = self._edges[column]
            values = evaluate(program, rows)
            excess = weights * (values - values.clip(*self._range(0.5 + reach)))
            loss += float(np.nan_to_num(excess @ excess, nan=np.inf)) / _EXTREMES
        return loss

    def _range(self, margin: float) -> tuple[float, float]:
        """The target's, widened at each end by this share of it."""
        low, high = self._sample.target.min(), self._sample.target.max()
        return low - margin * (high - low), high + margin * (high - low)


class _Edges(NamedTuple):
    """The rows at a column's ends, pushed out by the distance between them.

    `reach` is the further push as a share of the column's range. A line may go as far.
    """

    rows: np.ndarray
    weights: np.ndarray
    reach: float

    @classmethod
    def of(cls, column: Column, sample: Sample) -> "_Edges":
        values = sample.columns[column.index]
        order = values.argsort(kind="stable")
        ends = np.array([order[:_EXTREMES], order[::-1][:_EXTREMES]])
        outer, inner = values[ends[:, 0]], values[ends[:, -1]]
        further = outer * (outer / inner) if column.positive else 2 * outer - inner
        further = further.clip(min=0.0 if outer[0] >= 0 else -np.inf)
        rows = sample.columns.take(ends.ravel(), axis=1)
        rows[column.index] = further.repeat(ends.shape[1])
        reach = np.nan_to_num(np.abs(further - outer).max() / np.ptp(values))
        return cls(rows, sample.unit_weights[ends.ravel()], float(reach))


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
