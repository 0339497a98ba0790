"""The classifier that fits a given formula by constrained least squares."""

import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval, StrOptions

from polyfunc.classify.constrained import ConstrainedProblem, Solution
from polyfunc.classify.examples import Examples
from polyfunc.classify.forms import linear_form, refinable_form, rule_of
from polyfunc.classify.result import FittedRule
from polyfunc.classify.rule import Rule
from polyfunc.data.gaps import with_gaps
from polyfunc.data.schema import as_frame
from polyfunc.data.training import checked_weights
from polyfunc.estimators.rule import RuleModel, distinct_rows
from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.sample import Sample
from polyfunc.fitting.warmup import warm_up
from polyfunc.language.gaps import Gap
from polyfunc.language.program import Program, columns_of
from polyfunc.runtime.executor import searching
from polyfunc.stats.constants import Constants
from polyfunc.stats.starts import linear_places
lazy from polyfunc.discovery.given import numeric_formula, solved


class ConstrainedLeastSquaresClassifier(RuleModel):
    """Dhar's classifier: least squares on two classes, under a bound on the error rate.

    The classes become -1 and +1, and the sign of the formula `f` decides. The bound is on the
    smoothed error rate, the mean of `(1 - y*tanh(f))/2`.

    Parameters
    ----------
    formula : str or Rule, optional
        By default, a linear function of all the columns. Text is any formula with named
        constants, as in `fit_formula`. The `rule_` of a two-class `SymbolicClassifier` is refined.
    bound : "search", "cv" or float, default="search"
        "search" is Dhar's search for the fewest training errors, which overfits. "cv" takes the
        bound with the fewest cross-validated errors.
    start : dict, optional
        Starting values for the named constants of `formula`.

    Attributes
    ----------
    bound_, smoothed_error_ : float
        The bound that was solved for, and the smoothed error rate that was reached.
    feasible_ : bool
        Whether that met the bound. If not, the rule is the nearest miss.
    least_squares_error_ : float
        The training error rate without a bound.
    cv_errors_ : Series
        With `bound="cv"`, the cross-validated error rate of each bound that was tried.

    Examples
    --------
    >>> x = np.array([[0.0], [1], [2], [3], [4], [5], [6], [40]])
    >>> model = ConstrainedLeastSquaresClassifier().fit(x, [0, 0, 0, 0, 0, 1, 1, 1])
    >>> model.least_squares_error_, model.training_accuracy_
    (0.25, 1.0)
    """

    _saved_as = "constrained"
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "formula": [str, Rule, None],
        "bound": [Interval(Real, 0, 1, closed="both"), StrOptions({"search", "cv"})],
        "start": [Mapping, None],
    }

    def __init__(
        self,
        formula: str | Rule | None = None,
        *,
        bound: str | float = "search",
        start: Mapping[str, float] | None = None,
    ) -> None:
        self.formula = formula
        self.bound = bound
        self.start = start

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the formula's constants. Only the ratios of the weights matter."""
        form, given, rows = self._pose(X, y, sample_weight)
        self.__dict__.pop("cv_errors_", None)
        with searching():
            problem, found, errors = _solve(form, given, self.bound, rows)
            program = problem.constants.at(found.values)
            rule = rule_of(program, rows, as_written=isinstance(self.formula, str))
        # The logistic likelihood says nothing of constants that a constraint has placed.
        self.fitted_ = FittedRule.of(rule, rows)
        self.bound_, self.smoothed_error_ = found.bound, found.smoothed_error
        self.feasible_ = found.is_feasible
        self.least_squares_error_ = problem.least_squares.error
        if errors is not None:
            self.cv_errors_ = errors
        if not self.feasible_ and not isinstance(self.bound, str):
            warnings.warn(self._bound_line(), ConvergenceWarning, stacklevel=2)
        return self

    def _pose(self, X: Any, y: Any, sample_weight: Any) -> tuple[Program, list[Any], Examples]:
        """The formula, the names of its constants that have starting values, and the rows."""
        self._validate_params()
        table = self._learn_columns(X, y)
        labels = self._learn_classes(y, table.shape[1], sample_weight)
        rows = Examples(table, labels, checked_weights(sample_weight, len(labels)), self.costs_)
        count = np.count_nonzero(rows.totals)
        if len(self.classes_) > 2 or count < 2:
            raise ValueError(
                f"Only binary classification is supported, but the target {self.target_name_!r}"
                f" has {'one class' if count < 2 else f'{len(self.classes_)} classes'}."
                " SymbolicClassifier takes any number."
            )
        if self.start and not isinstance(self.formula, str):
            raise ValueError("start names constants of a formula, but no formula text was given.")
        warm_up()
        columns = self.schema_.columns
        if self.formula is None:
            rows = distinct_rows(rows)
            return linear_form(columns, rows.columns), [], rows
        if isinstance(self.formula, Rule):
            if any(isinstance(column, Gap) for column in self.formula.columns):
                self.schema_ = with_gaps(self.schema_)
                rows = replace(rows, columns=self.schema_.encode(as_frame(X)))
                self._learn_ranges(rows.columns, self.schema_.columns)
            return refinable_form(self.formula, self.schema_.columns), [None], distinct_rows(rows)
        form = numeric_formula(self.formula, columns, self.start, aliases=self.schema_.by_header)
        # The formula's own columns know how it fills their gaps.
        used = [column.index for column in columns_of(form)]
        rows.columns[used] = self.schema_.encode(as_frame(X), columns_of(form))[used]
        return form, list(self.start or ()), distinct_rows(rows)

    def _bound_line(self) -> str:
        reached = f"a smoothed error rate of {self.smoothed_error_:.4g}"
        if self.feasible_:
            return f"Bound: {self.bound_:.4g}, met with {reached}"
        return (
            f"No feasible point was found for the bound {self.bound_:.4g}."
            f" The rule is the nearest miss, with {reached}."
        )

    def _facts(self) -> list[str]:
        held_out = 'not measured; the training accuracy is optimistic (see bound="cv")'
        if hasattr(self, "cv_errors_"):
            held_out = f"{1 - self.cv_errors_.min():.3f}, on folds that also chose the bound"
        return [
            f"Held-out accuracy: {held_out}",
            f"Training accuracy without a bound: {1 - self.least_squares_error_:.3f}",
            self._bound_line(),
        ]

    def _error_function(
        self, X: Any, y: Any, sample_weight: Any, effort: float
    ) -> tuple[np.ndarray, Callable[[np.ndarray], float]]:
        form, given, rows = self._pose(X, y, sample_weight)
        return rows.outcomes, partial(_error, form, given, self.bound, rows)


def _problem(form: Program, given: Collection[str], rows: Examples) -> ConstrainedProblem:
    is_defined = np.isfinite(evaluate(form, rows.columns)).all()
    if not (is_defined and linear_places(Constants(form)).all()):
        sample = Sample(rows.columns, 2.0 * rows.labels - 1, np.sqrt(rows.counts))
        form = solved(form, sample, given).program
    return ConstrainedProblem(Constants(form), rows)


def _solve(
    form: Program, given: Collection[str], bound: str | float, rows: Examples
) -> tuple[ConstrainedProblem, Solution, pd.Series | None]:
    problem = _problem(form, given, rows)
    if bound == "search":
        return problem, problem.search(), None
    if not isinstance(bound, str):
        return problem, problem.solve(bound), None
    ladder = [found for found in problem.ladder() if found.is_feasible]
    folds, errors = rows.folds(seed=0), np.zeros(len(ladder))
    if not folds:
        raise ValueError(f'bound="cv" needs more than these {len(rows)} sample rows.')
    for training, held in folds:
        fold = _problem(form, given, training)
        for step, found in enumerate(ladder):
            values = evaluate(fold.constants.at(fold.solve(found.bound).values), held.columns)
            errors[step] += held.cost((values > 0).astype(int)).sum()
    errors /= sum(held.counts.sum() for _, held in folds)
    bounds = pd.Index([found.bound for found in ladder], name="bound")
    return problem, ladder[errors.argmin()], pd.Series(errors, bounds, name="error")


def _error(
    form: Program, given: Collection[str], bound: str | float, rows: Examples, shuffled: np.ndarray
) -> float:
    """The training error rate, with the smoothed one to break ties."""
    with searching():
        _, found, _ = _solve(form, given, bound, rows.with_outcomes(shuffled))
    return found.error + found.smoothed_error / len(rows)
