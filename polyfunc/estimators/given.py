"""Fit the constants of a formula that the user wrote."""

import math
import warnings
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from polyfunc.data.schema import Table, as_frame, has_names, listed
from polyfunc.data.training import numeric_target
from polyfunc.estimators.formula import FormulaModel
from polyfunc.estimators.noise import precisions
from polyfunc.explain.domain import undefined_because
from polyfunc.extend import resolve_primitives
from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.sample import Sample
from polyfunc.fitting.warmup import warm_up
from polyfunc.language.lexer import words_of
from polyfunc.language.parser import parse
from polyfunc.language.primitive import Primitive
from polyfunc.language.program import Column, Program, columns_of
from polyfunc.language.standard import STANDARD
from polyfunc.language.types import Type
from polyfunc.stats.constants import Constants
from polyfunc.stats.estimate import estimate
from polyfunc.stats.permutation import outcomes, standard_error, with_outcomes
from polyfunc.stats.solve import Solution, solve

MAX_CONSTANTS = 100


def fit_formula(
    formula: str,
    X: Any,
    y: Any,
    *,
    start: Mapping[str, float] | None = None,
    sample_weight: Any = None,
    sigma: Any = None,
    robust_errors: bool = False,
    primitives: Any = None,
) -> "FormulaRegressor":
    """Fit a formula by least squares. `FormulaRegressor` describes the arguments.

    Examples
    --------
    >>> x = np.arange(1.0, 9.0)
    >>> model = fit_formula("b1*(1 - exp(-b2*x))", x, 240 * (1 - np.exp(-0.3 * x)))
    >>> model.coefficients_["value"].round(6).to_dict()
    {'b1': 240.0, 'b2': 0.3}
    """
    model = FormulaRegressor(
        formula, start=start, robust_errors=robust_errors, primitives=primitives
    )
    return model.fit(X, y, sample_weight, sigma)


class FormulaRegressor(FormulaModel):
    """Least squares for a formula that you supply.

    Parameters
    ----------
    formula : str
        Arithmetic on the columns, such as "b1*(1 - exp(-b2*x))". Every other name is a constant
        to fit. A single column without a name may be called `x`. The text is parsed, never run.
    start : dict, optional
        Starting values for some or all of the constants. The rest are searched for.
    robust_errors : bool, default=False
        Give standard errors that hold when the noise varies from row to row (HC3).
    primitives : list, optional
        Functions that the formula may call besides the standard ones, as for `SymbolicRegressor`.

    Attributes
    ----------
    coefficients_ : DataFrame
        The constants under your names, with standard errors and confidence intervals.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "formula": [str],
        "start": [Mapping, pd.Series, None],
        "robust_errors": ["boolean"],
        "primitives": "no_validation",
    }

    def __init__(
        self,
        formula: str,
        *,
        start: Mapping[str, float] | None = None,
        robust_errors: bool = False,
        primitives: Any = None,
    ) -> None:
        self.formula = formula
        self.start = start
        self.robust_errors = robust_errors
        self.primitives = primitives

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # it fits only as well as its formula can
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, sigma: Any = None) -> Self:
        """Fit the constants.

        Weights are relative precisions: only their ratios matter. `sigma` is instead the known
        standard deviation of each target value, or of all, and standard errors then follow from it.
        """
        self._forget_fit()
        program, sample = self._pose(X, y, sample_weight, sigma)
        solution = solved(program, sample, self._given)
        if not solution.converged:
            warnings.warn(
                "The fit stopped short of a minimum, so its standard errors are unreliable. A"
                " constant may be heading for infinity or for the edge of the formula's domain, or"
                " a column may be too far from zero for floating point: subtract its first value.",
                ConvergenceWarning,
                stacklevel=2,
            )
        self.converged_ = solution.converged
        self.estimate_ = estimate(
            solution.program, sample, known=sigma is not None, robust=self.robust_errors
        )
        return self

    @property
    def _given(self) -> list[str]:
        return [] if self.start is None else list(dict(self.start))

    def _pose(self, X: Any, y: Any, sample_weight: Any, sigma: Any) -> tuple[Program, Sample]:
        self._validate_params()
        X = self._as_table(X)
        rows = self._learn_columns(X, y).shape[1]
        functions, _ = resolve_primitives(self.primitives)
        headers = {field.name: field.column for field in self.schema_.fields}
        program = numeric_formula(
            self.formula, self.schema_.columns, self.start, functions, headers
        )
        # It would be fitted as a constant, which nobody means.
        for node in Constants(program).nodes:
            if node.name in (*self.schema_.headers, getattr(y, "name", None)):
                raise ValueError(
                    f"The formula names the column {node.name!r}, which is not one of its inputs:"
                    f" {listed(self.schema_.names)}."
                )
        target, weights = numeric_target(y, rows), precisions(sample_weight, sigma, rows)
        # The formula's own columns know how it fills their gaps.
        columns = self.schema_.encode(as_frame(X), columns_of(program))
        warm_up()
        return program, Sample(columns, target, np.sqrt(weights)).take(np.flatnonzero(weights))

    def _as_table(self, X: Any) -> Any:
        """A single column without a name as `x`, if the formula speaks of one."""
        is_named = has_names(X) or getattr(X, "name", None) is not None
        if is_named or not any(word.text == "x" for word in words_of(self.formula)):
            return X
        values = np.asarray(X)
        is_single = values.ndim > 0 and values.size == len(values)
        return pd.DataFrame({"x": values.ravel()}) if is_single else X

    def _select(self, X: Any, used: list[Column]) -> Table:
        if self.schema_.headers == ["x"] and type(X) is np.ndarray and X.ndim == 1:
            X = X[:, None]
        return super()._select(X if self.schema_.is_plain(X) else self._as_table(X), used)

    def _notes(self) -> list[str]:
        return ["The fit stopped short of a minimum."] * (not self.converged_) + super()._notes()

    def _error_function(
        self, X: Any, y: Any, sample_weight: Any, effort: float
    ) -> tuple[np.ndarray, Callable[[np.ndarray], float]]:
        program, sample = self._pose(X, y, sample_weight, None)
        return outcomes(sample), partial(_error, program, sample, self._given, effort)


def numeric_formula(
    text: str,
    columns: list[Column],
    start: Mapping[str, float] | None = None,
    functions: Collection[Primitive] = STANDARD,
    aliases: Mapping[str, Column] | None = None,
) -> Program:
    """Parse a formula, and refuse one that cannot be meant as a regression on these columns."""
    program = parse(text, columns, start, functions, aliases)
    if program.type is not Type.NUMBER:
        raise ValueError(f"The formula must give a number, not a {program.type.value}.")
    names = [str(node.name) for node in Constants(program).nodes]
    if len(names) > MAX_CONSTANTS:
        raise ValueError(f"The formula has {len(names)} constants; the limit is {MAX_CONSTANTS}.")
    if len(names) > 1 and not columns_of(program):
        raise ValueError(
            f"None of the formula's names ({', '.join(names)}) is a column. The columns are"
            f" {', '.join(column.name for column in columns[:12])}{', ...' * (len(columns) > 12)}."
        )
    return program


def solved(program: Program, sample: Sample, given: Collection[str], effort: float = 1) -> Solution:
    """The least-squares fit, or an error that says why there is none."""
    if len(sample) < (count := len(Constants(program))):
        raise ValueError(
            f"The formula has {count} constants, which {len(sample)} sample rows cannot determine."
        )
    solution = solve(program, sample, given, effort)
    if solution.loss == math.inf:
        values = np.abs(evaluate(program, sample.columns))
        row = int(np.nan_to_num(values, nan=math.inf).argmax())
        raise ValueError(
            "Found no constants for which the formula is defined on every row. At the starting"
            f" values, {undefined_because(program, sample.columns, row)}."
        )
    return solution


def _error(
    program: Program, sample: Sample, given: list[str], effort: float, shuffled: np.ndarray
) -> float:
    sample = with_outcomes(sample, shuffled)
    return standard_error(solved(program, sample, given, effort).program, sample)
