"""What every regressor offers once it has a formula, however it came by it."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from polyfunc.estimators.base import defined_values
from polyfunc.estimators.explanations import ExplainedModel
from polyfunc.estimators.noise import checked_sigma
from polyfunc.estimators.summary import (
    error_lines,
    missing_value_rules,
    regression_summary,
    significance_lines,
)
from polyfunc.explain.text import Text, to_text
from polyfunc.export.subject import Subject
from polyfunc.fitting.evaluation import evaluate_finite
from polyfunc.language.program import Program, columns_of
from polyfunc.stats.estimate import CONFIDENCE, Estimate

if TYPE_CHECKING:
    import sympy


class FormulaModel(RegressorMixin, ExplainedModel):
    estimate_: Estimate

    @property
    def program_(self) -> Program:
        check_is_fitted(self)
        return self.estimate_.program

    @property
    def coefficients_(self) -> pd.DataFrame:
        """Each fitted constant's `value`, `std_error`, `t`, `p`, `ci_low` and `ci_high` (95%)."""
        check_is_fitted(self)
        return self.estimate_.table()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimate_")

    def predict(self, X: Any) -> np.ndarray:
        """The formula's value on each row: NaN, with one warning, outside its domain."""
        program = self.program_
        used = columns_of(program)
        table = self._select(X, used)
        # Most tables need no gap filled and no warning, and so no copy.
        numbers = self.schema_.stored_numbers(table, used)
        values = None if numbers is None else evaluate_finite(program, numbers, len(table))
        if values is None:
            return defined_values(program, self.schema_.encode(table, used))
        return values

    def _predicting(self) -> Program:
        return self.program_

    def confidence_interval(self, X: Any, level: float = CONFIDENCE) -> pd.DataFrame:
        """Where the true curve lies on each row: `value`, `std_error`, `low` and `high`."""
        return self._interval(X, level, 0.0)

    def prediction_interval(
        self, X: Any, level: float = CONFIDENCE, sigma: Any = None
    ) -> pd.DataFrame:
        """Where a new measurement will lie on each row: `value`, `std_error`, `low` and `high`.

        `sigma` is the new measurements' error. Without it, they are as noisy as the training
        rows were on average or, if errors are relative, at that value.
        """
        check_is_fitted(self)
        return self._interval(X, level, None if sigma is None else checked_sigma(sigma, len(X)))

    def _interval(self, X: Any, level: float, noise: float | np.ndarray | None) -> pd.DataFrame:
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
        columns = self._read_columns(X, columns_of(self._predicting()))
        values = defined_values(self._predicting(), columns)
        noise = self.estimate_.noise_at(values) if noise is None else noise
        errors = np.hypot(self.estimate_.value_errors(columns), noise)
        errors[np.isnan(values)] = np.nan
        margins = self.estimate_.quantile(level) * errors
        return pd.DataFrame(
            {
                "value": values,
                "std_error": errors,
                "low": values - margins,
                "high": values + margins,
            },
            index=X.index if isinstance(X, pd.DataFrame | pd.Series) else None,
        )

    def to_text(self) -> str:
        """The formula as plain text, with every digit that `predict` uses."""
        return to_text(self.program_)

    def to_sympy(self) -> "sympy.Expr":
        """The formula as a sympy expression, whose symbols have the columns' names."""
        from polyfunc.explain.symbolic import to_sympy  # sympy is slow to import

        return to_sympy(self.program_)

    def summary(self) -> str:
        """The formula, its fit, and its constants with their standard errors."""
        check_is_fitted(self)
        fit = regression_summary(
            self._left_side(), self.estimate_, self.coefficients_, self._notes()
        )
        return "\n\n".join([fit, *missing_value_rules(self._subject())])

    def _subject(self) -> Subject:
        program, by_name = self.program_, hasattr(self, "feature_names_in_")
        structure = getattr(self, "structure_", None)
        return Subject(self.target_name_, program, self.schema_, by_name, structure)

    def _left_side(self) -> str:
        return Text().name(self.target_name_)

    def _remarks(self) -> list[str]:
        return [*error_lines(self.estimate_), *self._notes()]

    def _notes(self) -> list[str]:
        return significance_lines(self)

    def _forget_fit(self) -> None:
        for name in ("estimate_", "significance_"):
            self.__dict__.pop(name, None)
