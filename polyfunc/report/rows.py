"""The rows that a plot shows, as the model reads them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from polyfunc.classify.rule import Rule
from polyfunc.data import series
from polyfunc.data.training import numeric_target, row_labels, target_column
from polyfunc.export.subject import Subject
from polyfunc.inference.rivals import Rival
from polyfunc.kernels.loops import AGE
from polyfunc.language.loops import Fold, Recurrence
from polyfunc.language.program import Column, Program, Sum, columns_of


@dataclass(frozen=True)
class Rows:
    """Encoded `columns`, and the `target`: numbers, or indices of classes (-1 for a new one).

    Attributes:
        labels: What a model's `outliers_` would call the rows.
        rivals: Those that the table has the columns for.
    """

    subject: Subject
    columns: np.ndarray
    target: np.ndarray
    labels: pd.Index
    rivals: Sequence[Rival] = ()

    @classmethod
    def read(cls, model: Any, subject: Subject, X: Any, y: Any) -> Rows:
        rivals = [] if isinstance(subject.answer, Rule) else model._rivals_for(X)
        used, structure = columns_of(_together(subject, rivals)), subject.structure
        if structure and structure.time and not subject.classes:
            frame = model._frame(X, y)
            table, order = structure.expand(frame, [*used, *filter(None, [structure.past])])
            target = numeric_target(y, len(frame))[order]
            target = series.rates(structure, table)[0] if subject.is_rate else target
            kept = np.flatnonzero((table[AGE] >= structure.depth) & ~np.isnan(target))
            labels = row_labels(X, y, order[kept])
            return cls(subject, table.take(kept, axis=1), target[kept], labels, rivals)
        columns = model._read_columns(X, used)
        if isinstance(subject.answer, Rule):
            target = pd.Index(model.classes_).get_indexer(target_column(y, columns.shape[1]))
        else:
            target = numeric_target(y, columns.shape[1])
        kept = np.arange(len(target))
        if structure and structure.time:
            kept = np.flatnonzero(columns[AGE] >= structure.depth)
            columns, target = columns.take(kept, axis=1), target[kept]
        return cls(subject, columns, target, row_labels(X, y, kept), rivals)

    @property
    def target_name(self) -> str:
        return "rate of " * self.subject.is_rate + self.subject.target

    @cached_property
    def typical(self) -> np.ndarray:
        """A row of each input's median, or of its commonest category."""
        middle = np.quantile(np.asarray(self.columns), 0.5, axis=1, method="lower")
        for column in variables([_together(self.subject, self.rivals)]):
            if column.levels:
                codes, counts = np.unique(self.columns[column.index], return_counts=True)
                middle[column.index] = codes[counts.argmax()]
        return middle


def _together(subject: Subject, rivals: Sequence[Rival]) -> Program:
    return Sum((*subject.programs, *(rival.estimate.program for rival in rivals)))


def variables(programs: list[Program]) -> list[Column]:
    """The inputs that can be varied one at a time: none, if a loop reads them together."""
    whole = Sum(tuple(programs))
    has_loop = any(isinstance(node, Fold | Recurrence) for node in whole.nodes())
    return [] if has_loop else columns_of(whole)
