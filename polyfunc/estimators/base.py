"""What every model shares: reading tables, and printing the program that it predicts with."""

import warnings
from os import PathLike
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from polyfunc.data.schema import Schema, Table, as_frame, has_names, listed
from polyfunc.data.training import name_of
from polyfunc.estimators.saving import save
from polyfunc.explain.domain import undefined_because
from polyfunc.fitting.evaluation import evaluate
from polyfunc.language.loops import Element
from polyfunc.language.program import Column, Program, columns_of


class TableModel(BaseEstimator):
    """Learns the typed columns of its training table, and finds them again in new tables."""

    _saved_as: ClassVar[str]
    schema_: Schema
    target_name_: str
    ranges_: dict[str, tuple[float, float]]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    @property
    def columns_(self) -> pd.DataFrame:
        """What each training column was `read_as`, with a `detail` and how many were `missing`."""
        check_is_fitted(self)
        return self.schema_.describe()

    def extrapolated(self, X: Any) -> np.ndarray:
        """Whether each row has an input of the formula outside what training saw.

        That is a number beyond its column's range in `ranges_`, or a new category.
        """
        check_is_fitted(self)
        used = self._columns_read()
        table = np.asarray(self._read_columns(X, used))
        outside = np.zeros(table.shape[1], bool)
        for column in used:
            for each in column.vector.columns if isinstance(column, Element) else [column]:
                values, (low, high) = table[each.index], self.ranges_[each.name]
                was_filled_alike = each.has_gaps & (values == each.fill)
                outside |= ((values < low) | (values > high)) & ~was_filled_alike
        return outside

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON, for `polyfunc.load`. It holds no training rows and no code."""
        save(self, path)

    def _learn_columns(self, X: Any, y: Any) -> np.ndarray:
        """The training inputs as one row of floats for each column."""
        frame = as_frame(X)
        self.schema_ = Schema.infer(frame)
        self.target_name_ = name_of(y)
        self.n_features_in_ = frame.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if has_names(X):
            self.feature_names_in_ = np.array(self.schema_.headers, dtype=object)
        encoded = self.schema_.encode(frame)
        self._learn_ranges(encoded, self.schema_.columns)
        return encoded

    def _learn_ranges(self, table: np.ndarray, columns: list[Column]) -> None:
        """A category's range is that of its codes, below which every new one falls."""
        self.ranges_ = {
            column.name: (float(np.fmin.reduce(values)), float(np.fmax.reduce(values)))
            for column in columns
            if not isinstance(column, Element)
            for values in [table[column.index]]
        }

    def _columns_read(self: Any) -> list[Column]:
        """The columns that the rule or the formula reads."""
        return self.rule_.columns if hasattr(self, "rule_") else columns_of(self.program_)

    def _read_columns(self, X: Any, used: list[Column]) -> np.ndarray:
        """New inputs, laid out as the training inputs were. Only the `used` ones are filled in."""
        table = self._select(X, used)
        return self.schema_.encode(table, used)

    def _select(self, X: Any, used: list[Column]) -> Table:
        """New inputs, in a form in which the schema finds the `used` columns."""
        if not hasattr(self, "schema_"):  # check_is_fitted costs more than predicting one row
            check_is_fitted(self, "schema_")
        X = self._with_names(X)
        if self.schema_.is_plain(X):
            return X
        return self.schema_.select(X, hasattr(self, "feature_names_in_"), type(self).__name__, used)

    def _with_names(self, X: Any) -> Any:
        """The table, whose labels 0, 1, ... count as names if training had them as names.

        It warns where columns that had names can be told apart only by their order.
        """
        if not hasattr(self, "feature_names_in_") or has_names(X) or getattr(X, "empty", False):
            return X
        headers = self.schema_.headers
        if isinstance(X, pd.DataFrame) and set(headers) <= set(map(str, X.columns)):
            return X.rename(columns=str)
        # These are the names that an array gets.
        if headers not in (["x"], [f"x{place}" for place in range(len(headers))]):
            warnings.warn(
                f"X does not have valid feature names, but {type(self).__name__} was fitted with"
                f" feature names. Its columns are taken to be {listed(headers)}.",
                stacklevel=4,
            )
        return X


def index_of(X: Any) -> pd.Index | None:
    return X.index if isinstance(X, pd.DataFrame | pd.Series) else None


def defined_values(program: Program, columns: np.ndarray) -> np.ndarray:
    """The program's values, with NaN and one warning where it is undefined."""
    values = evaluate(program, columns)
    if not np.isfinite(values).all():
        undefined = np.flatnonzero(~np.isfinite(values))
        values[undefined] = np.nan
        warnings.warn(
            f"The formula is undefined on {len(undefined)} of {len(values)} rows, which get NaN."
            f" On row {undefined[0]}, {undefined_because(program, columns, undefined[0])}.",
            RuntimeWarning,
            stacklevel=3,
        )
    return values
