"""What every regressor offers once it has a formula, however it came by it."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin, clone
from sklearn.utils.validation import check_is_fitted
lazy import sympy
lazy from sklearn.metrics import r2_score

from polyfunc.additive.estimate import AdditiveEstimate
from polyfunc.data.schema import as_frame, has_names, listed
from polyfunc.data.training import numeric_target, row_labels
from polyfunc.estimators.base import defined_values, index_of
from polyfunc.estimators.explanations import ExplainedModel
from polyfunc.estimators.noise import precisions
from polyfunc.estimators.summary import (
    coefficient_table,
    error_lines,
    fit_line,
    form_text,
    held_out_lines,
    missing_value_rules,
    outlier_lines,
    significance_lines,
    terms_section,
)
from polyfunc.explain.terms import text_by_terms
from polyfunc.explain.text import Text, to_text
from polyfunc.export.subject import Subject
from polyfunc.export.terms import contributions_to_value
from polyfunc.fitting.evaluation import evaluate_finite
from polyfunc.fitting.sample import Sample
from polyfunc.inference.derived import derived
from polyfunc.inference.effects import Effect
from polyfunc.inference.estimate import CONFIDENCE, Estimate
from polyfunc.inference.held_out import HeldOutError
from polyfunc.inference.outliers import outliers_of
from polyfunc.inference.profile import OTHER_ROWS, profile_intervals
from polyfunc.inference.rivals import Rival, confidence_band
from polyfunc.language.program import Program, Sum, columns_of
from polyfunc.model.custom import Custom
from polyfunc.model.likelihood import Band
from polyfunc.model.problem import Problem
from polyfunc.stats.bounds import UNBOUNDED, Bounds
lazy from polyfunc.explain.symbolic import to_sympy


class OutlierWarning(UserWarning):
    """A fit has discounted some rows as outliers."""


class FormulaModel(RegressorMixin, ExplainedModel):
    estimate_: Estimate
    outliers_: pd.Index
    outliers_left_out_: bool
    on_all_rows_: Estimate | None

    @property
    def program_(self) -> Program:
        check_is_fitted(self)
        return self.estimate_.program

    @property
    def coefficients_(self) -> pd.DataFrame:
        """Each fitted constant's `value`, `std_error`, `t`, `p`, `ci_low` and `ci_high` (95%)."""
        check_is_fitted(self)
        return self.estimate_.table(with_exponents=True)

    @property
    def covariance_(self) -> pd.DataFrame:
        """The covariance matrix of the fitted constants, under their names."""
        check_is_fitted(self)
        return self.estimate_.covariance()

    @property
    def log_likelihood_(self) -> float:
        """That of the training rows, at its maximum."""
        check_is_fitted(self)
        return self.estimate_.log_likelihood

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

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R2, the share of the target's variance that the formula explains."""
        predicted = self.predict(X)
        target = numeric_target(y, len(predicted))
        return float(r2_score(target, predicted, sample_weight=sample_weight))

    def _predicting(self) -> Program:
        return self.program_

    def confidence_interval(self, X: Any, level: float = CONFIDENCE) -> pd.DataFrame:
        """Where the true curve lies on each row: `value`, `std_error`, `low` and `high`.

        After a search, it allows for the doubt about the form, and so widens where rivals part.
        """
        return _as_table(self._curve(X, level), X)

    def prediction_interval(
        self, X: Any, level: float = CONFIDENCE, sigma: Any = None, sample_weight: Any = None
    ) -> pd.DataFrame:
        """Where a new measurement will lie on each row: `value`, `std_error`, `low` and `high`.

        Its noise is what the fit's likelihood expects at that value. `sample_weight` gives the new
        rows' precisions, exposures or trials; without it they are typical. Or `sigma` gives their
        standard deviations.
        """
        curve = self._curve(X, level)
        weights = precisions(sample_weight, sigma, len(curve.value))
        if sigma is None:
            given = None if sample_weight is None else weights
            return _as_table(self.estimate_.prediction_band(curve, level, given), X)
        margins = self.estimate_.quantile(level) / np.sqrt(weights)
        return _as_table(curve.widened(1 / np.sqrt(weights), margins, margins), X)

    def derived(self, expression: str, level: float = CONFIDENCE) -> pd.Series:
        """A quantity such as "log(2)/k": its `value`, `std_error`, `ci_low` and `ci_high`.

        It is written as a formula is, in the names of the constants.
        """
        check_is_fitted(self, "estimate_")
        check_level(level)
        return derived(self.estimate_, expression, level)

    def profile_intervals(
        self, X: Any, y: Any, level: float = CONFIDENCE, **noise: Any
    ) -> pd.DataFrame:
        """Each constant's `value`, and its profile-likelihood interval: `ci_low` and `ci_high`.

        A model keeps no rows, so this takes what `fit` took, with any `sample_weight`, `sigma` or
        `input_sigma`. An end that the data do not limit is infinite.
        """
        check_is_fitted(self, "estimate_")
        check_level(level)
        if self.estimate_.robust or isinstance(self.estimate_.likelihood, Custom):
            raise ValueError(
                "A profile needs a likelihood to trust. A fit with robust (HC3) errors has none,"
                " nor has one with your own loss."
            )
        if self._is_additive():
            raise ValueError(
                "A model of a table with no law has no profile intervals. Those in coefficients_"
                " take its terms for given."
            )
        if self.estimate_.levels:
            raise ValueError(
                "A formula with a constant for each level has no profile intervals. Those in"
                " coefficients_ are linearized."
            )
        twin = clone(self)
        problem = twin._problem(X, y, **noise)
        if twin.schema_.names != self.schema_.names:
            raise ValueError(f"{OTHER_ROWS} Its columns were {listed(self.schema_.names)}.")
        return profile_intervals(self.estimate_, problem, level)

    def _problem(self, X: Any, y: Any, sample_weight: Any = None, sigma: Any = None) -> Problem:
        """What `fit` would solve. Posing it makes the model learn the table's columns."""
        raise NotImplementedError

    def _curve(self, X: Any, level: float) -> Band:
        check_level(level)
        program, rivals = self._predicting(), self._rivals_for(X)
        used = columns_of(Sum((program, *(rival.estimate.program for rival in rivals))))
        columns = self._read_columns(X, used)
        undefined = 0 * defined_values(program, columns)
        band = confidence_band(self.estimate_, rivals, columns, level)
        return Band(*(each + undefined for each in band))

    def _rivals(self) -> Sequence[Rival]:
        """Those whose doubt the intervals include."""
        return ()

    def _rivals_for(self, X: Any) -> list[Rival]:
        return [rival for rival in self._rivals() if self._can_read(X, rival.estimate.program)]

    def _can_read(self, X: Any, program: Program) -> bool:
        """A table need hold only the chosen formula's columns."""
        if not (has_names(X) and hasattr(self, "feature_names_in_")) or getattr(
            self, "structure_", None
        ):
            return True
        present = as_frame(X).columns
        return all(self.schema_.fields[each.index].name in present for each in columns_of(program))

    def _learn_outliers(self, sample: Sample, X: Any, y: Any, bounds: Bounds = UNBOUNDED) -> None:
        with np.errstate(all="ignore"):
            found = self.estimate_
            places, self.on_all_rows_ = (
                found.outliers(sample)
                if isinstance(found, AdditiveEstimate)
                else outliers_of(found, sample, bounds)
            )
        self.outliers_ = row_labels(X, y, places)
        self.outliers_left_out_ = self.on_all_rows_ is not None
        if self.outliers_left_out_:
            warnings.warn(outlier_lines(self)[0], OutlierWarning, stacklevel=4)

    def to_text(self) -> str:
        """The formula as plain text, with every digit that `predict` uses."""
        return (text_by_terms if self._is_additive() else to_text)(self.program_)

    def contributions(self, X: Any) -> pd.DataFrame:
        """Each row's reasons: a `baseline`, and what each term adds to it, in the target's units.

        They add up to the prediction. A term at its training mean adds nothing.
        """
        subject, program = self._subject(), self._predicting()
        columns = self._read_columns(X, columns_of(program))
        undefined = 0 * defined_values(program, columns)
        return contributions_to_value(subject.scores[0], columns, index_of(X)).add(
            undefined, axis=0
        )

    def _is_additive(self) -> bool:
        check_is_fitted(self)
        return isinstance(self.estimate_, AdditiveEstimate)

    def _effects(self) -> Sequence[Effect]:
        """Those of its terms, if they were measured."""
        return ()

    def _held_out(self) -> HeldOutError:
        return HeldOutError()

    def to_sympy(self) -> sympy.Expr:
        """The formula as a sympy expression, whose symbols have the columns' names."""
        return to_sympy(self.program_)

    def summary(self) -> str:
        """The formula, its fit, and its constants with their standard errors."""
        check_is_fitted(self)
        left, found, subject = self._left_side(), self.estimate_, self._subject()
        fit = "\n".join([fit_line(found), *held_out_lines(self._held_out())])
        if self._is_additive():
            sections = [f"{left} = {self.to_text()}", fit, *terms_section(subject)]
        else:
            sections = [f"{left} = {Text().write(found.program)}", fit]
            if len(table := self.coefficients_):
                sections += [f"{left} = {form_text(found.program)}", coefficient_table(table)]
        sections += [*self._doubts(), "\n".join(self._remarks()), *missing_value_rules(subject)]
        return "\n\n".join(filter(None, sections))

    def _doubts(self) -> list[str]:
        """The summary's sections on the form."""
        return []

    def _subject(self) -> Subject:
        program, by_name = self.program_, hasattr(self, "feature_names_in_")
        structure = getattr(self, "structure_", None)
        subject = Subject(self.target_name_, program, self.schema_, by_name, structure)
        return replace(subject, effects=[self._effects()], is_model=self._is_additive())

    def _left_side(self) -> str:
        return Text().name(self.target_name_)

    def _remarks(self) -> list[str]:
        return [*error_lines(self.estimate_), *self._notes()]

    def _notes(self) -> list[str]:
        return outlier_lines(self) + significance_lines(self)

    def _forget_fit(self) -> None:
        for name in ("estimate_", "result_", "significance_"):
            self.__dict__.pop(name, None)


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")


def _as_table(band: Band, X: Any) -> pd.DataFrame:
    return pd.DataFrame(band._asdict(), index=index_of(X))
