"""Rows of a series that remember the whole series, as a recurrence needs."""

from typing import Any

import numpy as np

_NO_HISTORY = np.empty((2, 0))


class Timeline(np.ndarray):
    """The columns of a series. Any selection of its rows keeps all of them as `history`.

    Its last two columns are `kernels.loops.AGE` and `PLACE`.
    """

    history: np.ndarray

    def __new__(cls, columns: np.ndarray, history: np.ndarray | None = None) -> Timeline:
        timeline = columns.view(cls)
        timeline.history = columns if history is None else history
        return timeline

    def __array_finalize__(self, source: Any) -> None:
        self.history = history_of(source)

    def __getitem__(self, key: Any) -> Any:
        """A single column, or a value, is a plain array."""
        part = super().__getitem__(key)
        return np.asarray(part) if isinstance(part, Timeline) and part.ndim < 2 else part

    def __reduce__(self) -> tuple[Any, ...]:
        return Timeline, (np.asarray(self), self.history)


def history_of(columns: Any) -> np.ndarray:
    return getattr(columns, "history", _NO_HISTORY)
