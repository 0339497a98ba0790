"""Measured runs of a system, and the mesh of steps that its paths are solved on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from polyfunc.language.program import Column
from polyfunc.settings import settings


@dataclass(frozen=True, eq=False)
class Runs:
    """A table, sorted by run and then by time.

    Attributes:
        table: A row of floats for each column. A state's is NaN where it was not measured.
        states: The measured ones first. In a system of second order, their velocities follow.
        weights: For each measured state, the precision of each value.
        is_first: Whether each row begins a run.
        is_held: Whether each column keeps its value until the next row, as a category does.
        groups: The category that names each row's run, if there is one.
    """

    table: np.ndarray
    time: Column
    states: tuple[Column, ...]
    weights: np.ndarray
    is_first: np.ndarray
    is_held: np.ndarray
    order: int = 1
    groups: Column | None = None

    def __len__(self) -> int:
        return len(self.is_first)

    @property
    def times(self) -> np.ndarray:
        return self.table[self.time.index]

    @property
    def codes(self) -> np.ndarray:
        """The level of each row's run, or -1."""
        return self.table[self.groups.index].astype(int) if self.groups else np.full(len(self), -1)

    @cached_property
    def measured(self) -> np.ndarray:
        return self.table[[state.index for state in self.states[: len(self.weights)]]]

    @cached_property
    def intervals(self) -> np.ndarray:
        """The time from each row to the next, or zero at the end of a run."""
        return np.diff(self.times) * ~self.is_first[1:]

    @cached_property
    def interval(self) -> float:
        return float(np.median(self.intervals[self.intervals > 0]))

    @cached_property
    def sizes(self) -> np.ndarray:
        """The root mean square of each measured state."""
        sizes = np.sqrt(np.nanmean(self.measured**2, axis=1))
        return np.where(sizes > 0, sizes, 1.0)

    @cached_property
    def spreads(self) -> np.ndarray:
        return np.hypot(np.nanstd(self.measured, axis=1), 1e-3 * self.sizes)

    @cached_property
    def freedom(self) -> int:
        """How many values there are, less one for the start of each state in each run."""
        return int(np.isfinite(self.measured).sum() - len(self.states) * self.is_first.sum())

    @property
    def kinematics(self) -> tuple[Column, ...]:
        """The equations that come first and need no finding: a position's rate is its velocity."""
        return self.states[len(self.weights) :] if self.order == 2 else ()

    def thinned(self) -> Runs:
        """Only the rows of a search: spaced out while little happens between, then in stretches."""
        most = settings.paths.rows
        if len(self) <= 1.25 * most:
            return self
        places, run = np.arange(len(self)), np.cumsum(self.is_first)
        ages = places - np.maximum.accumulate(places * self.is_first)
        stride, widest = 1, min(-(-len(self) // most), int(np.median(np.bincount(run)[1:])) // 8)
        closest = self._change(1, ages)
        while stride < widest and self._change(min(2 * stride, widest), ages) < closest + _CHANGE:
            stride = min(2 * stride, widest)
        rows = places[ages % stride == 0]
        if len(rows) > 1.25 * most:
            length = most // _STRETCHES
            firsts = np.linspace(0, len(rows) - length, _STRETCHES).astype(int)
            rows = rows[np.unique(firsts[:, None] + np.arange(length))]
        is_first = np.r_[True, (np.diff(rows) > stride) | (np.diff(run[rows]) > 0)]
        kept = ~(is_first & np.r_[is_first[1:], True])
        rows, is_first = rows[kept], is_first[kept]
        table, weights = self.table.take(rows, axis=1), self.weights[:, rows]
        return replace(self, table=table, weights=weights, is_first=is_first)

    def _change(self, stride: int, ages: np.ndarray) -> float:
        """The mean square of the fastest state's change over so many rows, in its variances."""
        changes = self.measured[:, stride:] - self.measured[:, :-stride]
        squares = np.ma.masked_invalid(changes[:, ages[stride:] >= stride] ** 2).mean(axis=1)
        return float((squares.filled(0.0) / self.spreads**2).max())


_STRETCHES = 5
_CHANGE = 0.1  # as of a wave with twenty rows to its period


class Mesh:
    """The runs, with the interval after each row cut into so many `pieces`.

    Attributes:
        rows: The node of each row.
        steps: From each node to the next, or zero at the end of a run.
        nodes, middles: The table there. Inputs are interpolated, and the kernels write the states.
        measured: Each state at each node, or NaN.
        errors: For each measured state, the least noise beside which the steps' errors are small.
    """

    def __init__(self, runs: Runs, pieces: np.ndarray, errors: np.ndarray | float = 0.0) -> None:
        self.runs, self.pieces, self.errors = runs, pieces, errors
        self.rows = np.r_[0, np.cumsum(pieces)]
        self.steps = np.repeat(runs.intervals / pieces, pieces)
        self.places = np.interp(np.arange(self.rows[-1] + 1), self.rows, np.arange(len(runs)))
        self.nodes = self._table_at(self.places)
        self.middles = self._table_at(
            self.places[:-1] + np.diff(self.places) / 2 * (self.steps > 0)
        )
        self.measured = np.full((len(runs.states), len(self.places)), np.nan)
        self.measured[: len(runs.weights), self.rows] = runs.measured

    @classmethod
    def of(cls, runs: Runs) -> Mesh:
        """With steps of about one length."""
        tuned = settings.paths
        step = min(runs.interval, runs.intervals.sum() / tuned.fewest_steps)
        return cls(runs, cls.affordable(runs, np.rint(runs.intervals / step)))

    @staticmethod
    def affordable(runs: Runs, pieces: np.ndarray) -> np.ndarray:
        tuned = settings.paths
        most = max(tuned.most_pieces * len(runs), 8 * tuned.fewest_steps)
        pieces = np.ceil(pieces * min(most / max(pieces.sum(), 1), 1)).clip(1)
        return np.where(runs.intervals > 0, pieces, 1).astype(int)

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.nodes, self.middles, self.steps

    @property
    def firsts(self) -> np.ndarray:
        """The node at which each run begins."""
        return self.rows[self.runs.is_first]

    def finer(self, times: int) -> Mesh:
        return Mesh(self.runs, np.where(self.runs.intervals > 0, times * self.pieces, 1))

    def first_path(self) -> np.ndarray:
        """Straight lines through the measurements. Other states start at zero."""
        path = np.zeros_like(self.measured)
        for nodes in np.split(np.arange(path.shape[1]), self.firsts[1:]):
            times = self.nodes[self.runs.time.index, nodes]
            for state, everywhere in enumerate(self.runs.measured):
                values = self.measured[state, nodes]
                known = np.isfinite(values)
                path[state, nodes] = (
                    np.interp(times, times[known], values[known])
                    if known.any()
                    else np.nanmean(everywhere)
                )
        return path

    def _table_at(self, places: np.ndarray) -> np.ndarray:
        table, rows = np.nan_to_num(self.runs.table), places.astype(int)
        changes = np.diff(table, append=table[:, -1:]) * ~self.runs.is_held[:, None]
        return np.ascontiguousarray(table[:, rows] + (places - rows) * changes[:, rows])
