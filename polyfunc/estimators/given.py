"""Fit the constants of a formula that the user wrote."""

import math
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from polyfunc.data.schema import Table, as_frame, has_names, listed
from polyfunc.data.training import numeric_target
from polyfunc.estimators.formula import FormulaModel
from polyfunc.estimators.given_system import SystemRegressor
from polyfunc.estimators.noise import input_errors, is_covariance, noise_of, precisions
from polyfunc.estimators.units import check_names
from polyfunc.extend import resolve_primitives
from polyfunc.fitting.sample import Sample
from polyfunc.fitting.warmup import warm_up
from polyfunc.inference.estimate import estimate
from polyfunc.inference.permutation import outcomes
from polyfunc.language.lexer import words_of
from polyfunc.language.program import LOOKUPS, Column, Program, columns_of
from polyfunc.language.rules import Rules
from polyfunc.model.custom import Loss
from polyfunc.model.inputs import fit_orthogonally
from polyfunc.model.problem import Problem
from polyfunc.stats.bounds import Bounds
from polyfunc.stats.constants import Constants
lazy from polyfunc.discovery.chance import error_of_formula
lazy from polyfunc.discovery.given import fit_given, numeric_formula
lazy from polyfunc.dynamics.text import Equations, is_system

Limits = Mapping[str, tuple[float | None, float | None]]


def fit_formula(
    formula: Equations,
    X: Any,
    y: Any = None,
    *,
    start: Mapping[str, float] | None = None,
    bounds: Limits | None = None,
    sample_weight: Any = None,
    sigma: Any = None,
    input_sigma: Any = None,
    loss: str | Loss | None = None,
    robust_errors: bool = False,
    primitives: Any = None,
    order_by: str | int | None = None,
    group_by: str | int | None = None,
) -> Any:
    """Fit a formula's constants. `FormulaRegressor` describes the arguments.

    Differential equations, such as "d(x)/dt = -k*x", give a `SystemRegressor` instead. Only they
    take `order_by` and `group_by`. `loss` is "squared" for a formula, and "auto" for them.

    Examples
    --------
    >>> x = np.arange(1.0, 9.0)
    >>> model = fit_formula("b1*(1 - exp(-b2*x))", x, 240 * (1 - np.exp(-0.3 * x)))
    >>> model.coefficients_["value"].round(6).to_dict()
    {'b1': 240.0, 'b2': 0.3}
    """
    if is_system(formula):
        unsupported = {
            "bounds": bounds,
            "input_sigma": input_sigma,
            "robust_errors": robust_errors or None,
        }
        for name in (name for name, value in unsupported.items() if value is not None):
            raise ValueError(f"Differential equations cannot be fitted with {name}.")
        options: dict[str, Any] = {
            "order_by": order_by,
            "group_by": group_by,
            "loss": loss or "auto",
        }
        system = SystemRegressor(formula, start=start, primitives=primitives, **options)
        return system.fit(X, y, sample_weight, sigma)
    if order_by is not None or group_by is not None:
        raise ValueError('order_by and group_by are for equations such as "d(x)/dt = -k*x".')
    model = FormulaRegressor(
        cast(str, formula),
        start=start,
        bounds=bounds,
        loss=loss or "squared",
        robust_errors=robust_errors,
        primitives=primitives,
    )
    return model.fit(X, y, sample_weight, sigma, input_sigma)


class FormulaRegressor(FormulaModel):
    """Least squares, or another likelihood, for a formula that you supply.

    Parameters
    ----------
    formula : str
        Arithmetic on the columns, such as "b1*(1 - exp(-b2*x))". Every other name is a constant
        to fit, and `A[Subject]` has a value for each level of the category `Subject`. A single
        column without a name may be called `x`. The text is parsed, never run.
    start : dict, optional
        Starting values for some or all of the constants. The rest are searched for.
    bounds : dict, optional
        The least and the greatest value of some constants, such as `{"k": (0, None)}`.
    loss : str or function, default="squared"
        The model of the noise, as for `SymbolicRegressor`.
    robust_errors : bool, default=False
        Give standard errors that hold when the noise varies from row to row (HC3).
    primitives : list, optional
        Functions that the formula may call besides the standard ones, as for `SymbolicRegressor`.

    Attributes
    ----------
    coefficients_ : DataFrame
        The constants under your names, with standard errors and confidence intervals. With
        `bounds`, `at_bound` says which lie on one.
    """

    _saved_as = "formula"
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "formula": [str],
        "start": [Mapping, pd.Series, None],
        "bounds": [Mapping, None],
        "loss": [str, callable],
        "robust_errors": ["boolean"],
        "primitives": "no_validation",
    }

    def __init__(
        self,
        formula: str,
        *,
        start: Mapping[str, float] | None = None,
        bounds: Limits | None = None,
        loss: str | Loss = "squared",
        robust_errors: bool = False,
        primitives: Any = None,
    ) -> None:
        self.formula = formula
        self.start = start
        self.bounds = bounds
        self.loss = loss
        self.robust_errors = robust_errors
        self.primitives = primitives

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # it fits only as well as its formula can
        return tags

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, sigma: Any = None, input_sigma: Any = None
    ) -> Self:
        """Fit the constants.

        Weights are relative precisions; for counts they are exposures, and for shares trials.
        `sigma` is instead the known standard deviation of each target value or of all, or their
        covariance matrix, and standard errors then follow from it. Beside it, `input_sigma` gives
        the known standard deviations of inputs, by name, as in `{"x": 0.1}`.
        """
        self._forget_fit()
        program, problem = self._pose(X, y, sample_weight, sigma, input_sigma)
        fitted, self.converged_ = fit_given(problem, program, self._given)
        rows = problem.sample
        if problem.input_errors:
            with np.errstate(all="ignore"):
                orthogonal = fit_orthogonally(fitted.program, problem)
            assert orthogonal  # the true inputs move only to where the formula is defined
            fitted, rows, self.converged_ = orthogonal
        if not self.converged_:
            warnings.warn(
                "The fit stopped short of a minimum, so its standard errors are unreliable. A"
                " constant may be heading for infinity or for the edge of the formula's domain, or"
                " a column may be too far from zero for floating point: subtract its first value.",
                ConvergenceWarning,
                stacklevel=2,
            )
        self.estimate_ = estimate(
            fitted.program, rows, fitted.likelihood, self.robust_errors, problem.bounds
        )
        self._learn_outliers(rows, X, y, problem.bounds)
        return self

    @property
    def coefficients_(self) -> pd.DataFrame:
        """Each constant's `value`, `std_error`, `t`, `p`, 95% interval and perhaps `at_bound`."""
        table = super().coefficients_
        is_held = table.index.isin(self.estimate_.at_bounds)
        return table.assign(at_bound=is_held) if self.bounds else table

    @property
    def _given(self) -> list[str]:
        return [] if self.start is None else list(dict(self.start))

    def _problem(
        self, X: Any, y: Any, sample_weight: Any = None, sigma: Any = None, input_sigma: Any = None
    ) -> Problem:
        return self._pose(X, y, sample_weight, sigma, input_sigma)[1]

    def _pose(
        self, X: Any, y: Any, sample_weight: Any, sigma: Any = None, input_sigma: Any = None
    ) -> tuple[Program, Problem]:
        self._validate_params()
        X = self._as_table(X)
        rows = self._learn_columns(X, y).shape[1]
        functions, _ = resolve_primitives(self.primitives)
        schema = self.schema_
        program = numeric_formula(
            self.formula, schema.columns, self.start, functions, schema.by_header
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
        sample = Sample(columns, target, np.sqrt(weights), places=np.arange(rows)).weighted_rows()
        noise = noise_of(self.loss, sigma, sample).without_doubt_of_sigma()
        inputs, bounds = (
            columns_of(program),
            _checked_bounds(self.bounds or {}, program, self._given),
        )
        errors = {} if input_sigma is None else input_errors(input_sigma, inputs, rows)
        if errors and (sigma is None or is_covariance(sigma) or self.loss != "squared"):
            raise ValueError(
                'input_sigma needs loss="squared", and the standard deviation of the target as'
                " sigma: one for each row, or one for all."
            )
        unsupported = {
            "bounds": bool(bounds),
            "input_sigma": bool(errors),
            "robust_errors": self.robust_errors,
            "correlated errors": noise.first.is_correlated,
            "your own loss": callable(self.loss),
        }
        if program.uses & LOOKUPS and (asked := [k for k, is_on in unsupported.items() if is_on]):
            raise ValueError(f"A constant for each level cannot be fitted with {asked[0]}.")
        return program, Problem(inputs, sample, Rules(), noise, bounds=bounds, input_errors=errors)

    def _as_table(self, X: Any) -> Any:
        """A single column without a name as `x`, if the formula speaks of one."""
        is_named = has_names(X)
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
        program, problem = self._pose(X, y, sample_weight)
        error_of = partial(error_of_formula, problem, program, self._given, effort)
        return outcomes(problem.sample), error_of


def _checked_bounds(limits: Limits, program: Program, given: list[str]) -> Bounds:
    starts = {str(node.name): node.value for node in Constants(program).nodes}
    check_names("bounds", limits, starts, "constant of the formula")
    checked: dict[str | None, tuple[float, float]] = {}
    for name, ends in limits.items():
        try:
            least, most = ends
            low = -math.inf if least is None else float(least)
            high = math.inf if most is None else float(most)
        except TypeError, ValueError:
            raise ValueError(
                f"The bounds of {name!r} must be two numbers or None, not {ends!r}."
            ) from None
        if not low < high:
            raise ValueError(f"The lower bound of {name!r} must be below its upper one: {ends!r}.")
        if name in given and not low <= starts[name] <= high:
            raise ValueError(f"{name!r} starts at {starts[name]:g}, outside its bounds {ends!r}.")
        if math.isfinite(low) or math.isfinite(high):
            checked[name] = low, high
    return Bounds(checked)
