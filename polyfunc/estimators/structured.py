"""What a regressor does differently for series, panels, vectors and users' readers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted
lazy from sklearn.metrics import r2_score

from polyfunc.data import series
from polyfunc.data.schema import as_frame, has_names
from polyfunc.data.structure import Arrangement, Structure
from polyfunc.data.training import checked_weights, name_of, numeric_target, training_sample
from polyfunc.estimators.base import TableModel, defined_values
from polyfunc.estimators.formula import FormulaModel
from polyfunc.export.systems import left_side
from polyfunc.fitting.sample import Sample
from polyfunc.language.program import Column, Program, columns_of
lazy from polyfunc.inference.surrogates import SeriesNull

_DEFAULT_LAGS = 2


class StructuredTable(TableModel):
    """`structure_` is None for a plain table, which then takes none of these paths."""

    order_by: str | int | None
    group_by: str | int | None
    vectors: Mapping[str, Sequence[str | int]] | None
    lags: int | None
    target_lags: int
    derivative: int
    structure_: Structure | None

    def _learn_table(
        self, X: Any, y: Any, weights_for: Callable[[int], np.ndarray], readers: Sequence[Any]
    ) -> tuple[list[Column], Sample]:
        """The inputs that a search may use, and the rows to fit."""
        arrangement, self.structure_ = self._arrangement(y), None
        if not (arrangement.order_by or arrangement.group_by or arrangement.vectors or readers):
            encoded = self._learn_columns(X, y)
            rows = encoded.shape[1]
            sample = training_sample(encoded, numeric_target(y, rows), weights_for(rows))
            return self.schema_.columns, sample
        target = numeric_target(y, len(as_frame(X)))
        frame = series.series_frame(X, target, arrangement)
        self._learn_columns(frame, y)
        self.structure_ = Structure.learn(self.schema_, frame, arrangement, readers)
        sample = series.structured_sample(self.structure_, frame, target, weights_for(len(frame)))
        return self.structure_.inputs, sample

    def _arrangement(self, y: Any) -> Arrangement:
        """The parameters, checked against one another. Positions become names."""

        def named(column: Any) -> Any:
            return f"x{column}" if isinstance(column, int) else column

        asked = [name for name in ("lags", "target_lags", "derivative") if getattr(self, name)]
        if asked and self.order_by is None:
            raise ValueError(f"{asked[0]} needs order_by, the column that puts the rows in order.")
        # A rate of change is nearly a difference, so its law is not offered any unasked.
        default_lags = 0 if self.derivative else _DEFAULT_LAGS
        return Arrangement(
            order_by=named(self.order_by),
            group_by=named(self.group_by),
            vectors={
                name: columns if isinstance(columns, str) else list(map(named, columns))
                for name, columns in (self.vectors or {}).items()
            },
            lags=default_lags if self.lags is None else self.lags,
            past=name_of(y) if self.target_lags or self.derivative else None,
            past_lags=self.target_lags,
            is_state=bool(self.derivative),
            order=max(int(self.derivative), 1),
        )

    def _learn_null(self, sample: Sample) -> None:
        """How a permutation test must draw its targets, if the rows are not independent."""
        if self.order_by is not None or self.group_by is not None:
            self.series_null_ = SeriesNull(series.group_starts(sample), self.order_by is not None)

    def _frame(self, X: Any, y: Any) -> pd.DataFrame:
        assert self.structure_
        X = self._with_names(X)
        frame = series.series_frame(X, y, self.structure_.arrangement)
        return self.schema_.select(frame, has_names(X), type(self).__name__)

    def _read_columns(self, X: Any, used: list[Column]) -> np.ndarray:
        if self.structure_ is None:
            return super()._read_columns(X, used)
        for name in set(self.structure_.arrangement.velocities) & {each.name for each in used}:
            if name not in as_frame(X):
                raise ValueError(f"The formula reads a velocity: give it as the column {name!r}.")
        table, order = self.structure_.expand(self._frame(X, None), used)
        return table.take(order.argsort(), axis=1)


class StructuredModel(StructuredTable, FormulaModel):
    def predict(self, X: Any, y: Any = None) -> np.ndarray:
        X = self._with_past(X, y)
        if self.structure_ is None:
            return super().predict(X)
        program = self._predicting()
        return defined_values(program, self._read_columns(X, columns_of(program)))

    def forecast(self, X: Any, y: Any = None) -> np.ndarray:
        """The target with its missing values filled in, each from the values before it.

        Give the known history followed by the rows to forecast, with NaN as their target.
        """
        check_is_fitted(self)
        if not (self.structure_ and self.structure_.arrangement.past_lags) or self.derivative:
            raise ValueError("forecast needs a model of the target itself, with target_lags.")
        return series.forecast(self.structure_, self._predicting(), self._frame(X, y))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        check_is_fitted(self)
        if not (self.structure_ and self.structure_.time):
            return super().score(X, y, sample_weight)
        frame = self._frame(X, y)
        weights = checked_weights(sample_weight, len(frame))
        sample = series.structured_sample(
            self.structure_, frame, numeric_target(y, len(frame)), weights
        )
        predicted = defined_values(self.program_, sample.columns)
        return float(r2_score(sample.target, predicted, sample_weight=sample.weights**2))

    def _with_past(self, X: Any, y: Any) -> Any:
        """The table, with the target in it if it is given and a formula may read it."""
        if not hasattr(self, "estimate_"):
            check_is_fitted(self)
        return X if y is None or not self.structure_ else self._frame(X, y)

    def _predicting(self) -> Program:
        program = self.program_
        return self.structure_.guarded(program) if self.structure_ else program

    def _left_side(self) -> str:
        if not self.derivative:
            return super()._left_side()
        return left_side(self.target_name_, int(self.derivative))

    def _notes(self) -> list[str]:
        notes = []
        if self.structure_ and self.structure_.depth:
            notes.append(
                f"The first {self.structure_.depth} rows of each series serve only as history."
            )
        if self.structure_ and self.structure_.arrangement.states:
            return ["This is one equation of a system. The RMSE and R2 are those of its path."]
        if self.derivative:
            notes.append("Rates come from a smoothing spline, without its first and last rows.")
        if self.order_by is not None and not self.estimate_.likelihood.is_correlated:
            notes.append("Standard errors assume that the residuals are independent over time.")
        return notes + super()._notes()
