"""Series, panels and vectors: what a table's rows and columns have to do with one another."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from polyfunc.data.computed import ComputedColumns, elements_of, with_sources
from polyfunc.data.schema import Schema, listed
from polyfunc.data.training import complete_column
from polyfunc.data.values import labels_of, numbers_of
from polyfunc.fitting.timeline import Timeline
from polyfunc.kernels.loops import AGE, PLACE
from polyfunc.language.history import Lag
from polyfunc.language.loops import Element, Vector
from polyfunc.language.program import ZERO, Column, Product, Program, Sum, columns_of
from polyfunc.language.types import Type

MOST_ELEMENTS = 1024
MOST_LAGS = 64
_EVEN = 1e-9


@dataclass(frozen=True)
class Arrangement:
    """What the user says of a table.

    Attributes:
        lags: How many earlier rows of the inputs a formula may read.
        past: The target's column, if its earlier values are inputs; `past_lags` says how many.
        is_state: Whether its present value is an input too, as in a differential equation.
        states: The columns of a system that is fitted through its paths, and `order` is its order.
    """

    order_by: str | None = None
    group_by: str | None = None
    vectors: Mapping[str, Sequence[str]] = field(default_factory=dict)
    lags: int = 0
    past: str | None = None
    past_lags: int = 0
    is_state: bool = False
    states: tuple[str, ...] = ()
    order: int = 1

    @property
    def velocities(self) -> tuple[str, ...]:
        """The columns that a system of second order adds for the rates of its states."""
        return tuple(f"{name}_dot" for name in self.states) if self.order == 2 else ()


class ReaderUse(NamedTuple):
    """A user's data-access primitive, the vector that it reads, and what it gave in training."""

    reader: Any
    vector: str | None
    positive: bool
    levels: tuple[str, ...]


class Observations(NamedTuple):
    """What the training rows decide about the computed columns.

    Attributes:
        moving: The columns that change within a group. The rest need no lags.
        is_even: Whether all time steps are equal.
    """

    moving: tuple[str, ...] = ()
    is_even: bool = True
    readers: tuple[ReaderUse, ...] = ()


class Structure:
    """Sorts tables by group and time, and extends them with computed columns.

    Attributes:
        inputs: The columns and loop elements that a search may use.
        groups: The `group_by` column, if it is a category. It is no input, but may index constants.
        depth: How many rows at the start of each group lack the history for all of them.
    """

    def __init__(
        self, schema: Schema, arrangement: Arrangement, observations: Observations
    ) -> None:
        self.schema, self.arrangement, self.observations = schema, arrangement, observations
        self._computed = ComputedColumns(schema.columns)
        order_by, group_by, past = arrangement.order_by, arrangement.group_by, arrangement.past
        if group_by is not None and group_by not in schema.headers:
            raise ValueError(
                f"group_by names {group_by!r}, but the table has {listed(schema.headers)}."
            )
        self.time = None if order_by is None else self._number(order_by, "order_by")
        self.past = None if past is None else self._number(past, "The target")
        hidden = (group_by, None if arrangement.is_state else past)
        self.inputs = [field.column for field in schema.fields if field.name not in hidden]
        self.groups = next(
            (f.column for f in schema.fields if f.name == group_by and f.column.levels), None
        )
        self.depth = 0
        self._vectors = {name: self._vector(name, of) for name, of in arrangement.vectors.items()}
        looped = list(self._vectors.values())
        if self.time:
            self.inputs += list(self._history(self.time, looped))
        self.inputs += [
            self._computed.reading(reader, self._vectors[name] if name else None, positive, levels)
            for reader, name, positive, levels in observations.readers
        ]
        self.inputs += [Element(vector, among=len(looped)) for vector in looped]

    @classmethod
    def learn(
        cls, schema: Schema, frame: pd.DataFrame, arrangement: Arrangement, readers: Sequence[Any]
    ) -> Structure:
        bare = cls(schema, arrangement, Observations())
        table, order = bare._sorted(frame, set(schema.columns))
        continues = table[AGE, 1:] > 0
        moving = [c.name for c in schema.columns if np.diff(table[c.index])[continues].any()]
        steps = np.diff(table[bare.time.index])[continues] if bare.time else np.empty(0)
        is_even = not len(steps) or bool(np.ptp(steps) <= _EVEN * steps.max())
        uses = tuple(bare._reader_uses(readers, table, frame.iloc[order]))
        return cls(schema, arrangement, Observations(tuple(moving), is_even, uses))

    def with_target(self, name: str) -> Structure:
        """The same table, for the equation of this state."""
        return Structure(self.schema, replace(self.arrangement, past=name), self.observations)

    @property
    def every_column(self) -> list[Column]:
        """The inputs, and the columns that they are computed from."""
        return [*self.inputs, *with_sources(self.inputs)]

    def guarded(self, program: Program) -> Program:
        """The program, made undefined where a condition in it lacks its history.

        A comparison with a missing value is false, so by itself it would give an answer there.
        """
        tested = (columns_of(node) for node in program.nodes() if node.type is Type.BOOLEAN)
        guards: dict[Program, None] = {}
        for column in sorted(with_sources(list(chain(*tested))), key=lambda column: column.index):
            if isinstance(lag := column.definition, Lag) and self.time:
                is_number = column.type is Type.NUMBER
                witness = column if is_number else self._computed.lags(self.time, lag.steps)[-1]
                guards[Product((ZERO, witness))] = None
        return Sum((program, *guards)) if guards else program

    def expand(
        self, frame: pd.DataFrame, used: list[Column] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The sorted table with its computed columns, and each sorted row's place in `frame`."""
        needed = with_sources(
            [*self.inputs, *filter(None, [self.past, self.groups])] if used is None else used
        )
        table, order = self._sorted(frame, needed)
        self._computed.fill(table, table[AGE], frame.iloc[order], needed)
        return Timeline(table) if self.time else table, order

    def _sorted(self, frame: pd.DataFrame, needed: set[Column]) -> tuple[np.ndarray, np.ndarray]:
        """The table's own columns, by group and then by time, with room for the computed ones."""
        # The target's gaps are rows to forecast, so they must not be filled.
        own = [
            c for c in self.schema.columns if (c in needed or c is self.time) and c is not self.past
        ]
        if self.time:
            name = self.schema.fields[self.time.index].name
            complete_column(frame[name], len(frame), f"order_by column {name!r}")
        encoded = self.schema.encode(frame, own)
        if self.past and self.past in needed:
            encoded[self.past.index] = numbers_of(
                frame[self.past.name], f"column {self.past.name!r}"
            )
        groups = self._groups(frame)
        times = encoded[self.time.index] if self.time else np.arange(len(frame))
        order = np.lexsort((times, groups))
        continues = np.r_[False, np.diff(groups[order]) == 0][: len(frame)]
        repeats = np.flatnonzero(continues[1:] & (np.diff(times[order]) == 0))
        if len(repeats):
            raise ValueError(self._duplicate_time(frame, order[repeats[0] : repeats[0] + 2]))
        table = np.zeros((self._computed.width + 2, len(frame)))
        table[: len(encoded)] = encoded[:, order]
        table[PLACE] = np.arange(len(frame))
        table[AGE] = table[PLACE] - np.maximum.accumulate(np.where(continues, 0, table[PLACE]))
        return table, order

    def _groups(self, frame: pd.DataFrame) -> np.ndarray:
        name = self.arrangement.group_by
        if name is None:
            return np.zeros(len(frame), int)
        if name not in frame:
            raise ValueError(f"The table lacks the column {name!r}, which says each row's group.")
        labels = complete_column(frame[name], len(frame), f"group_by column {name!r}")
        return pd.factorize(labels_of(labels, f"column {name!r}"), sort=True)[0]

    def _duplicate_time(self, frame: pd.DataFrame, rows: np.ndarray) -> str:
        order_by, group_by = self.arrangement.order_by, self.arrangement.group_by
        first, second = frame.index[rows]
        remedy = (
            f" within {group_by} {frame[group_by].iloc[rows[0]]}. A group has each time once."
            if group_by
            else ". If the table holds several series, name their column in group_by."
        )
        time = frame[order_by].iloc[rows[0]]
        return f"Duplicate time: rows {first} and {second} both have {order_by!r} = {time}{remedy}"

    def _number(self, name: str, role: str) -> Column:
        column = next((f.column for f in self.schema.fields if f.name == name), None)
        if column is None:
            raise ValueError(
                f"{role} names {name!r}, but the table has {listed(self.schema.headers)}."
            )
        if column.type is not Type.NUMBER:
            raise ValueError(f"{role} needs numbers, but column {name!r} is a {column.type.value}.")
        return column

    def _vector(self, name: str, names: Sequence[str]) -> Vector:
        if isinstance(names, str) or not 2 <= len(names) <= MOST_ELEMENTS:
            raise ValueError(f"Vector {name!r} needs a list of 2 to {MOST_ELEMENTS} columns.")
        if self.arrangement.past in names and not self.arrangement.is_state:
            raise ValueError(f"Vector {name!r} holds the target, which cannot predict itself.")
        return self._computed.vector(
            name, [self._number(each, f"Vector {name!r}") for each in names]
        )

    def _history(self, time: Column, windows: list[Vector]) -> Iterator[Column]:
        """Lags and changes of the inputs that move within a group. Their windows join `windows`."""
        lags, computed, is_even = self.arrangement.lags, self._computed, self.observations.is_even
        still = {time, *(column for vector in windows for column in vector.columns)}
        moving = [c for c in self.inputs if c.name in self.observations.moving and c not in still]
        # At even steps a quotient is a multiple of a difference, but it means more.
        words = {"diff", "rate"} if is_even else {"diff", "rate", "second_rate"}
        if self.past and self.arrangement.past_lags:
            self.depth = self.arrangement.past_lags
            yield from computed.lags(self.past, self.depth)[1:]
        for column in moving if lags else ():
            self.depth = max(self.depth, lags)
            lagged = computed.lags(column, lags)
            computed.lags(time, lags)  # for `guarded`
            yield from lagged[1:]
            if column.type is Type.NUMBER:
                yield from computed.changes(column, time, lags, words)
                windows.append(computed.vector(column.name, lagged[::-1], is_window=True))
        if self.depth and not is_even:
            yield from computed.changes(time, time, 1, {"diff"})

    def _reader_uses(
        self, readers: Sequence[Any], table: np.ndarray, frame: pd.DataFrame
    ) -> Iterator[ReaderUse]:
        if self.past and not self.arrangement.is_state:
            frame = frame.drop(columns=self.past.name)  # or a reader could give the answer away
        vectors = {name: elements_of(vector, table) for name, vector in self._vectors.items()}
        for reader in readers:
            for name, rows in vectors.items() if reader.reads == "vector" else [(None, frame)]:
                values = reader.compute(rows)
                if reader.output is Type.CATEGORY:
                    yield ReaderUse(reader, name, False, tuple(sorted(set(map(str, values)))))
                elif np.isnan(values).any():
                    row = frame.index[np.isnan(values).argmax()]
                    raise ValueError(f"{reader.name} has no value on row {row}.")
                else:
                    yield ReaderUse(reader, name, bool(values.min() > 0), ())
