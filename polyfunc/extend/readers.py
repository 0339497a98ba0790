"""Data-access primitives: users' functions that compute a column from a record or a vector."""

import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numba
import numpy as np

from polyfunc.extend.trial import attempt, no_value
from polyfunc.kernels.blocks import obstacle_in
from polyfunc.kernels.jit import OPTIONS, helper
from polyfunc.language.binding import rebound
from polyfunc.language.primitive import Primitive
from polyfunc.language.types import Type

_WORTH_COMPILING = 200_000  # values read; Python gets through fewer before numba would start
_CHECKED_ROWS = 32


class SlowPrimitiveWarning(UserWarning):
    """A primitive could not be compiled, so it runs in Python."""

    @classmethod
    def issue(cls, name: str, obstacle: str) -> None:
        message = f"{name} runs in Python, more slowly, since numba cannot compile it: {obstacle}"
        warnings.warn(message, cls, stacklevel=3)


class _NoColumn(KeyError, AttributeError):
    pass


class Record:
    """One row of the table. Read a column as `row.mass` or `row["body mass"]`."""

    __slots__ = ("__cells",)

    def __init__(self, cells: Mapping[Any, Any]) -> None:
        self.__cells = cells

    def __getitem__(self, column: Any) -> Any:
        if column not in self.__cells:
            raise _NoColumn(column)
        return self.__cells[column]

    __getattr__ = __getitem__


class Reader:
    """A primitive with no fitted constants, whose values become a column of the table.

    Attributes:
        name: The column's name.
        output: Its type.
        reads: "record" for a row of the table, or "vector" for a row of an array.
        unit: The user's unit rule, if there is one.
    """

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        output: Type,
        reads: str,
        unit: Callable[..., Any] | None,
        reduced: Callable[[], tuple[Any, ...]],
    ) -> None:
        self.name, self.function, self.output, self.reads = name, function, output, reads
        self.unit, self._reduced = unit, reduced
        self._loop: Any = None
        if reads == "vector" and output is not Type.CATEGORY:
            rng = np.random.default_rng(0)
            vectors = [rng.uniform(low, 3, size) for size in (8, 64, 4096) for low in (0.1, -3)]
            trials = (attempt(name, lambda v: function(v.copy()), [v], output) for v in vectors)
            if not any(map(math.isfinite, trials)):
                raise no_value(name, function, vectors[:1])

    def compute(self, data: Any) -> np.ndarray:
        """A value for each row of a DataFrame (records) or of a 2-D array (vectors).

        Numbers and booleans come as floats, and categories as objects. A row on which the
        function fails gets NaN. Raises ValueError if it reads a column that the table lacks.
        """
        if self.reads == "vector":
            data = np.asarray(data, float)
        if data.size >= _WORTH_COMPILING and self.output is not Type.CATEGORY:
            expected = self._in_python(data[:_CHECKED_ROWS])
            try:
                values = self._compiled(data)
                if np.allclose(values[:_CHECKED_ROWS], expected, 1e-9, 0, equal_nan=True):
                    return values
                obstacle = "Its compiled values differ from its values in Python"
            except Exception as error:  # numba's errors share no base class
                obstacle = obstacle_in(error)
            SlowPrimitiveWarning.issue(self.name, obstacle)
        return self._in_python(data)

    @np.errstate(all="ignore")
    def _in_python(self, data: Any) -> np.ndarray:
        rows: Iterable[Any]
        if self.reads == "vector":
            rows = data.copy()
        else:
            cells = data.astype(object).where(data.notna(), math.nan)
            rows = map(Record, cells.to_dict("records"))
        values = [self._value(row) for row in rows]
        return np.array(values, object if self.output is Type.CATEGORY else float)

    def _value(self, row: Any) -> Any:
        try:
            value = self.function(row)
        except _NoColumn as error:
            raise ValueError(f"{self.name} reads the column {error}, which is missing.") from None
        except ArithmeticError, ValueError, AssertionError, LookupError:
            return math.nan
        except Exception as error:
            raise ValueError(f"{self.name} raises {type(error).__name__}: {error}") from error
        if self.output is Type.CATEGORY:
            return value
        is_number = value is not None and not isinstance(value, complex) and math.isfinite(value)
        return value if is_number else math.nan

    def _compiled(self, data: Any) -> np.ndarray:
        if self._loop is None:
            self._loop = _loop_over(_for_numba(self))
        if self.reads == "vector":
            values = self._loop(np.array(data, order="C"))
        else:
            numbers = data.select_dtypes(["number", "bool"]).astype(float)
            values = self._loop(np.asarray(numbers.to_records(index=False)))
        return np.where(np.isfinite(values), values, np.nan)

    def __call__(self, row: Any) -> Any:
        return self.function(row)

    def __repr__(self) -> str:
        return f"<primitive {self.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._reduced()

    def __deepcopy__(self, _: Any) -> Reader:
        return self


def _for_numba(seen: Any) -> Any:
    """A primitive as numba can call it. Anything else stays as it is."""
    if not isinstance(seen, Reader | Primitive):
        return seen
    compiler = partial(helper, boundscheck=True)
    return compiler(rebound(seen.function, _for_numba, compiler))


def _loop_over(function: Any) -> Any:
    @helper
    def value(row: Any) -> float:
        try:
            return function(row) * 1.0
        except Exception:
            return math.nan

    def loop(rows: np.ndarray) -> np.ndarray:
        values = np.empty(len(rows))
        for index in range(len(rows)):
            values[index] = value(rows[index])
        return values

    return numba.njit(**OPTIONS)(loop)
