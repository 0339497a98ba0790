"""Fit the constants of differential equations that the user wrote."""

import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import StrOptions

from polyfunc.estimators.systems import LOSSES, SystemModel
from polyfunc.estimators.units import check_names
from polyfunc.export.systems import system_text
from polyfunc.extend import resolve_primitives
from polyfunc.inference.result import Finalist, Result
from polyfunc.language.lexer import words_of
from polyfunc.language.program import Program, Sum, lookups_of
from polyfunc.model.candidate import GUESS, Candidate
from polyfunc.stats.constants import Constants, cut_paths
lazy from polyfunc.discovery.given import numeric_formula
lazy from polyfunc.dynamics.given import fit_system
lazy from polyfunc.dynamics.text import Equations, equations_in
lazy from polyfunc.dynamics.warmup import warm_up_paths


class SystemRegressor(SystemModel):
    """Maximum likelihood, through their paths, for differential equations that you supply.

    Parameters
    ----------
    formula : str, list or dict
        Equations such as "d(prey)/dt = a*prey - b*prey*fox", one to a line or between semicolons;
        or their right sides, by state. "d2(x)/dt2" is of second order, and may read `x_dot`.
        `k[run]` has a value for each run.
    order_by, group_by : str
        The column of times, and the one that splits the rows into runs.
    start : dict, optional
        Starting values for some or all of the constants. The rest are searched for.
    loss : {"auto", "squared", "relative"}, default="auto"
        Whether errors are even, or a share of the value. "auto" decides for each state.
    primitives : list, optional
        Functions that the equations may call besides the standard ones.

    Attributes
    ----------
    coefficients_ : DataFrame
        The constants under your names, with standard errors and confidence intervals.
    starts_ : DataFrame
        The fitted start of each run.
    """

    _saved_as = "system"
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "formula": [str, list, tuple, Mapping],
        "order_by": [str, int, None],
        "group_by": [str, int, None],
        "start": [Mapping, pd.Series, None],
        "loss": [StrOptions(set(LOSSES))],
        "primitives": "no_validation",
    }
    vectors, lags, target_lags = None, 0, 0

    def __init__(
        self,
        formula: Equations,
        *,
        order_by: str | int | None = None,
        group_by: str | int | None = None,
        start: Mapping[str, float] | None = None,
        loss: str = "auto",
        primitives: Any = None,
    ) -> None:
        self.formula = formula
        self.order_by = order_by
        self.group_by = group_by
        self.start = start
        self.loss = loss
        self.primitives = primitives

    @property
    def derivative(self) -> int:  # type: ignore[override]
        return equations_in(self.formula)[1]

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, sigma: Any = None) -> Self:
        """Fit the constants and each run's start. The states are columns of `y`, or else of `X`."""
        self._validate_params()
        self._forget_fit()
        if self.order_by is None:
            raise ValueError("Differential equations need order_by, the column of times.")
        sides, _ = equations_in(self.formula)
        runs, noise = self._learn_runs(X, y, list(sides), sample_weight, sigma)
        start = {} if self.start is None else dict(self.start)
        equations = [self._parsed(text, start) for text in sides.values()]
        self._check(Sum(tuple(equations)), start)
        warm_up_paths()
        system = fit_system(equations, runs, noise, list(start))
        self.converged_ = system.converged
        if not system.converged:
            warnings.warn(
                "The fit stopped short of a minimum, so its standard errors are unreliable. Give"
                " starting values, or check that the equations can describe the rows.",
                ConvergenceWarning,
                stacklevel=2,
            )
        only = Finalist(system, 0.0, Candidate(system.program, 1 - system.r2, GUESS))
        self._hold(Result((only,), 0, ()))
        return self

    def to_text(self) -> str:
        """The equations, with every digit that `simulate` uses; or one of `models_`' right side."""
        return "\n".join(system_text(self.system_)) if self._is_system else super().to_text()

    def _parsed(self, text: str, start: dict[str, float]) -> Program:
        names, schema = {word.name for word in words_of(text)}, self.schema_
        own = {name: value for name, value in start.items() if name in names}
        functions, _ = resolve_primitives(self.primitives)
        return numeric_formula(text, schema.columns, own, functions, schema.by_header)

    def _check(self, system: Program, start: dict[str, float]) -> None:
        assert self.structure_
        nodes = [node for side in system.args for node in Constants(side).nodes]
        names = list(dict.fromkeys(str(node.name) for node in nodes))
        check_names("start", start, names, "constant of the equations")
        if "t" in names:
            raise ValueError(
                f"The equations name t, which is no column. The time is {self.order_by!r}."
            )
        for name in set(names) & set(self.schema_.headers):
            raise ValueError(f"The equations name the column {name!r}, which was left out.")
        if len({(node.name, type(node)) for node in nodes}) > len(names):
            raise ValueError("A constant must have a value for each run in all places, or in none.")
        if any(node.column != self.structure_.groups for node in lookups_of(system)):
            raise ValueError("In a system, constants can vary only by the column of group_by.")
        if cut_paths(system) and any(system.at(path).parameters for path in cut_paths(system)):
            raise ValueError("In a system, a threshold must be a number: it has no slope to fit.")
