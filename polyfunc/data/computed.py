"""Columns that are computed from a table's own: lags, changes, users' readers, and vectors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from polyfunc.fitting.evaluation import evaluate
from polyfunc.language.history import Change, Lag, Reading, changes
from polyfunc.language.loops import Element, Vector
from polyfunc.language.program import Column, columns_of
from polyfunc.language.types import Type


class ComputedColumns:
    """Gives each computed column its place after the table's own, and fills those places in."""

    def __init__(self, own: list[Column]) -> None:
        self.width = self._among = len(own)
        self._columns: list[Column] = []
        self._vectors: list[Vector] = []
        self._lags: dict[tuple[int, int], Column] = {}

    def lags(self, source: Column, count: int) -> list[Column]:
        """The column, and then its values 1, 2, ... `count` rows earlier."""
        for steps in range(1, count + 1):
            if (source.index, steps) not in self._lags:
                name = f"lag({source.name}, {steps})"
                lagged = self._add(
                    name, Lag(source, steps), source.type, source.positive, source.levels
                )
                self._lags[source.index, steps] = lagged
        return [source, *(self._lags[source.index, steps] for steps in range(1, count + 1))]

    def changes(
        self, source: Column, time: Column, depth: int, words: set[str]
    ) -> Iterator[Column]:
        """The first and, with `depth` above 1, second differences and quotients of a column."""
        first: dict[str, Column] = {}
        for order in range(1, min(depth, 2) + 1):
            programs = changes(self.lags(source, order), self.lags(time, order), order)
            for word in (word for word in programs if word in words):
                of = first.get(word, source)
                is_time_step = source is time
                change = Change(word, of, time, programs[word])
                first[word] = self._add(f"{word}({of.name})", change, positive=is_time_step)
                yield first[word]

    def reading(
        self, reader: Any, vector: Vector | None, positive: bool, levels: tuple[str, ...]
    ) -> Column:
        """The column of a user's data-access primitive."""
        name = f"{reader.name}({vector.name})" if vector else reader.name
        return self._add(name, Reading(reader, vector), reader.output, positive, levels)

    def vector(self, name: str, columns: list[Column], is_window: bool = False) -> Vector:
        self._vectors.append(Vector(name, tuple(columns), self.width, is_window))
        self.width += len(columns)
        return self._vectors[-1]

    def _add(
        self,
        name: str,
        definition: Lag | Change | Reading,
        kind: Type = Type.NUMBER,
        positive: bool = False,
        levels: tuple[str, ...] = (),
    ) -> Column:
        column = Column(
            self.width,
            name,
            kind,
            positive=positive,
            levels=levels,
            among=2 * self._among,
            definition=definition,
        )
        self._columns.append(column)
        self.width += 1
        return column

    def fill(
        self, table: np.ndarray, ages: np.ndarray, frame: pd.DataFrame, used: set[Column]
    ) -> None:
        """Compute the `used` columns in place. A row's age counts the earlier rows of its group."""
        for column in (column for column in self._columns if column in used):
            how = column.definition
            if isinstance(how, Lag):
                earlier = np.roll(table[how.source.index], how.steps)
                table[column.index] = np.where(ages >= how.steps, earlier, np.nan)
            elif isinstance(how, Change):
                table[column.index] = evaluate(how.program, table)
            else:
                values = how.reader.compute(elements_of(how.vector, table) if how.vector else frame)
                is_category = column.type is Type.CATEGORY
                table[column.index] = (
                    pd.Index(column.levels).get_indexer(values.astype(str))
                    if is_category
                    else values
                )
        for vector in self._vectors:
            table[vector.start : vector.start + len(vector)] = elements_of(vector, table).T


def elements_of(vector: Vector, table: np.ndarray) -> np.ndarray:
    """One row of elements for each row of the table."""
    return table[[column.index for column in vector.columns]].T


def with_sources(columns: list[Column]) -> set[Column]:
    """These columns, and all that they are computed from."""
    found: set[Column] = set()
    waiting = list(columns)
    while waiting:
        column = waiting.pop()
        found.add(column)
        how = column.definition
        if isinstance(column, Element):
            waiting += column.vector.columns
        elif isinstance(how, Lag):
            waiting.append(how.source)
        elif isinstance(how, Change):
            waiting += columns_of(how.program)
        elif how and how.vector:
            waiting += how.vector.columns
    return found
