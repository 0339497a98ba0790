"""What a regressor offers once it has a system of differential equations."""

import copy
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted
lazy from matplotlib.figure import Figure, FigureBase
lazy from sklearn.metrics import r2_score

from polyfunc.data.schema import as_frame, collected, has_names, listed
from polyfunc.data.structure import Structure
from polyfunc.data.training import name_of
from polyfunc.estimators.formula import check_level
from polyfunc.estimators.noise import precisions
from polyfunc.estimators.simulation import simulate, start_table
from polyfunc.estimators.summary import significance_lines
from polyfunc.estimators.system_summary import system_notes, system_summary
from polyfunc.estimators.targets import SeveralTargets, several_targets
from polyfunc.explain.latex import Latex
from polyfunc.export.subject import Subject
from polyfunc.export.systems import system_latex, system_text, to_ode
from polyfunc.export.tables import coefficients_table, latex_table
from polyfunc.inference.derived import derived
from polyfunc.inference.estimate import CONFIDENCE
from polyfunc.inference.result import Result
from polyfunc.inference.rivals import Rival
from polyfunc.language.program import Sum, columns_of, lookups_of
from polyfunc.settings import settings
lazy from polyfunc.dynamics import tables
lazy from polyfunc.dynamics.estimate import SystemEstimate
lazy from polyfunc.dynamics.finalists import of_equation
lazy from polyfunc.dynamics.fit import PathFit
lazy from polyfunc.dynamics.given import traced
lazy from polyfunc.dynamics.noise import Noise
lazy from polyfunc.dynamics.runs import Runs
lazy from polyfunc.report import paths
lazy from polyfunc.report.systems import system_page

LOSSES = ("auto", "squared", "relative")

_KINDS = {"fit": "paths", "paths": "paths", "phase": "phase", "residuals": "residuals"}


class SystemModel(SeveralTargets):
    """`systems_` holds the whole systems. Each equation is a model too, of its state's rate."""

    systems_: Result
    loss: Any

    @property
    def system_(self) -> SystemEstimate:
        """The chosen system. With one equation, that is the one which `select` left."""
        check_is_fitted(self)
        if not self._is_system:
            raise AttributeError(
                "This model is no system of differential equations, fitted through its paths."
                " That takes derivative=True; ask the whole model, not one of its models_."
            )
        systems: list[Any] = [self.systems_.estimate]
        if "estimate_" in vars(self):
            systems += [each.estimate for each in self.systems_.front]
            systems = [each for each in systems if each.equations[0] == self.estimate_.program]
        return systems[0]

    @property
    def starts_(self) -> pd.DataFrame:
        """For each run, its first time, and each state's fitted value then with its error."""
        assert self.system_ and self.structure_
        return start_table(self.system_, self.structure_)

    def simulate(
        self, start: Any, times: Any, inputs: Any = None, level: float = CONFIDENCE
    ) -> pd.DataFrame:
        """Integrate the system. Each state has a column, and `_low` and `_high` ones for its band.

        The band allows for the doubt about the constants and, after a search, about the form.

        Parameters
        ----------
        start : dict, list or None
            The states at the first time, by name or in order. None is a run's fitted start.
        times : array
            When to give the states, rising or falling. They index the result.
        inputs : dict or DataFrame, optional
            The other columns that the equations read, and the run: one value, or one for each time.
        """
        assert self.system_ and self.structure_
        check_level(level)
        return simulate(
            self.system_, self._system_rivals(), self.structure_, start, times, inputs, level
        )

    def to_ode(self) -> str:
        """The source of `rates(t, state)`, for SciPy's `solve_ivp`. It needs only NumPy."""
        by_name = hasattr(self, "feature_names_in_")
        return to_ode(self.system_, Subject("", self.system_.program, self.schema_, by_name))

    @property
    def _is_system(self) -> bool:
        return "systems_" in vars(self)

    @property
    def _has_several_equations(self) -> bool:
        return self._is_system and "models_" in vars(self)

    @property
    def coefficients_(self) -> pd.DataFrame:
        """Each fitted constant's `value`, `std_error`, `t`, `p`, `ci_low` and `ci_high` (95%)."""
        return self.system_.table() if self._is_system else super().coefficients_

    @property
    def covariance_(self) -> pd.DataFrame:
        """The covariance matrix of the fitted constants, under their names."""
        return self.system_.covariance() if self._is_system else super().covariance_

    @property
    def log_likelihood_(self) -> float:
        """That of the training rows, at its maximum. A system's starts are integrated out."""
        return self.system_.log_likelihood if self._is_system else super().log_likelihood_

    def derived(self, expression: str, level: float = CONFIDENCE) -> pd.Series:
        """A quantity such as "log(2)/k": its `value`, `std_error`, `ci_low` and `ci_high`."""
        if not self._is_system:
            return super().derived(expression, level)
        check_level(level)
        return derived(self.system_, expression, level)

    def profile_intervals(
        self, X: Any, y: Any, level: float = CONFIDENCE, **noise: Any
    ) -> pd.DataFrame:
        if (structure := getattr(self, "structure_", None)) and structure.arrangement.states:
            raise ValueError(
                "A system has no profile intervals. Those in coefficients_ are linearized."
            )
        return super().profile_intervals(X, y, level, **noise)

    def predict(self, X: Any, y: Any = None) -> np.ndarray:
        return super().predict(self._with_states(X, y) if self._is_system else X, y)

    def extrapolated(self, X: Any, y: Any = None) -> np.ndarray:
        return super().extrapolated(self._with_states(X, y) if self._is_system else X, y)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """R2, averaged over targets. For a system it is that of its paths, from the best starts."""
        if not self._is_system:
            return super().score(X, y, sample_weight)
        fit = self._traced(X, y, sample_weight, is_strict=True)
        runs, path = fit.mesh.runs, fit.path[:, fit.mesh.rows]
        return float(
            np.mean(
                [
                    r2_score(values[known], own[known], sample_weight=weights[known])
                    for values, own, weights in zip(runs.measured, path, runs.weights, strict=False)
                    for known in [np.isfinite(values)]
                ]
            )
        )

    def to_text(self) -> str:
        if not self._has_several_equations:
            return super().to_text()
        return "\n".join(system_text(self.system_))

    def to_sympy(self) -> Any:
        """The formula as a sympy expression; for a system, a dict with each state's."""
        if not self._has_several_equations:
            return super().to_sympy()
        return {name: model.to_sympy() for name, model in self.models_.items()}

    def to_latex(self, what: str = "formula") -> str:
        if self._is_system and (
            what == "system" or (what == "formula" and hasattr(self, "models_"))
        ):
            return system_latex(self.system_)
        if self._has_several_equations and what == "coefficients":
            return latex_table(coefficients_table(self, Latex()))
        return super().to_latex(what)

    def to_python(self, *, output: str = "prediction") -> str:
        if output != "prediction":
            raise ValueError("Only a classifier has probabilities.")
        return self.to_ode() if self._has_several_equations else super().to_python()

    def summary(self) -> str:
        if not self._is_system:
            return super().summary()
        return system_summary(
            self.system_, self._system_rivals(), self.coefficients_, self.starts_
        ) + "".join(f"\n{line}" for line in significance_lines(self))

    def plot(
        self, kind: str = "fit", X: Any = None, y: Any = None, figure: FigureBase | None = None
    ) -> Figure:
        """For a system, "fit" or "paths" draws its paths over the rows, and "phase" its plane."""
        if not (self._is_system and (kind in _KINDS or self._has_several_equations)):
            return super().plot(kind, X, y, figure)
        if kind not in _KINDS:
            raise ValueError(f"There is no plot {kind!r}. A system has {listed(list(_KINDS))}.")
        if X is None:
            raise ValueError(f"A model keeps no rows, so give them: plot({kind!r}, X, y).")
        return paths.draw(self._traced(X, y), _KINDS[kind], figure)

    def report(self, path: str | PathLike[str], X: Any, y: Any = None) -> None:
        if not self._is_system:
            return super().report(path, X, y)
        notes = system_notes(self.system_, self._system_rivals())
        page = system_page(self, self._system_rivals(), self._traced(X, y), notes)
        Path(path).write_text(page, encoding="utf-8")
        return None

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not self._is_system:
            return super()._repr_mimebundle_(**options)
        return {"text/plain": repr(self), "text/latex": f"$${system_latex(self.system_)}$$"}

    def _system_rivals(self) -> Sequence[Rival]:
        """After `select`, the user has decided the form."""
        return self.systems_.rivals if self.system_ is self.systems_.estimate else ()

    def _learn_runs(
        self, X: Any, y: Any, states: Sequence[str], sample_weight: Any, sigma: Any
    ) -> tuple[Runs, Noise]:
        """Learn the table's columns, and read its runs."""
        arrangement = replace(self._arrangement(None), past=None, states=tuple(states))
        frame = with_states(as_frame(X), y, arrangement.states)
        for name in frame.columns.intersection(arrangement.velocities):
            raise ValueError(
                f"derivative=2 adds the column {name!r} itself. If that velocity is measured, make"
                " it a state, with derivative=True."
            )
        if shared := {arrangement.order_by, arrangement.group_by} & set(states):
            raise ValueError(
                f"{shared.pop()!r} orders or groups the rows, so it cannot be a state."
            )
        values = tables.measurements(frame, arrangement.states)
        frame = tables.without_gaps(frame, values, arrangement)
        self._learn_columns(frame, None)
        self.structure_ = Structure.learn(self.schema_, frame, arrangement, ())
        weights = _precisions(sample_weight, sigma, states, len(frame))
        runs = tables.runs_of(self.structure_, frame, values, weights)
        if sigma is not None and self.loss == "relative":
            raise ValueError("Give sigma or loss='relative', not both: sigma sets the errors.")
        floors = settings.paths.floors
        if self.loss != "auto" or sigma is not None:
            floors = floors[-1:] if self.loss == "relative" else floors[:1]
        return runs, Noise.guessed(runs, floors, sigma is not None)

    def _hold(self, systems: Result) -> None:
        """Keep the systems, and make each equation a model."""
        assert self.structure_
        system: Any = systems.estimate
        for state, own in zip(system.states, system.ranges.tolist(), strict=True):
            self.ranges_[state.name] = tuple(own)
        names, whole = self.structure_.arrangement.states, self.structure_
        models = [copy.copy(self) for _ in names] if len(names) > 1 else [self]
        for place, (name, model) in enumerate(zip(names, models, strict=True)):
            model.structure_, model.target_name_ = whole.with_target(name), name
            model.outliers_, model.outliers_left_out_, model.on_all_rows_ = (
                pd.Index([]),
                False,
                None,
            )
            model._hold_equation(of_equation(systems, place))
        if len(names) > 1:
            self.models_ = dict(zip(names, models, strict=True))
        self.systems_ = systems

    def _hold_equation(self, result: Result) -> None:
        self.estimate_ = result.estimate

    def _with_states(self, X: Any, y: Any) -> pd.DataFrame:
        assert self.structure_
        is_like_an_array = self.schema_.headers[0] == "x0"
        frame = as_frame(X if is_like_an_array else self._with_names(X))
        return with_states(frame, y, self.structure_.arrangement.states)

    def _traced(
        self, X: Any, y: Any, sample_weight: Any = None, is_strict: bool = False
    ) -> PathFit:
        """The system's paths through these rows, with its constants as they are."""
        assert self.structure_
        system, arrangement = self.system_, self.structure_.arrangement
        frame = self._with_states(X, y)
        values = tables.measurements(frame, arrangement.states)
        used = columns_of(Sum((system.program, *filter(None, [self.structure_.groups]))))
        frame = tables.without_gaps(frame, values, replace(arrangement, past=None))
        frame = self.schema_.select(frame, True, type(self).__name__, [system.time, *used])
        weights = _precisions(sample_weight, None, arrangement.states, len(frame))
        with warnings.catch_warnings():
            if not lookups_of(system.program):  # a new run is then no news
                warnings.filterwarnings("ignore", ".*which training did not see")
            runs = tables.runs_of(self.structure_, frame, values, weights, used)
        return traced(system.program, runs, is_strict)

    def _forget_fit(self) -> None:
        self.__dict__.pop("systems_", None)
        super()._forget_fit()


def state_names(y: Any) -> list[str]:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    targets = several_targets(y)
    return [name_of(y)] if targets is None else list(targets)


def with_states(frame: pd.DataFrame, y: Any, names: Sequence[str]) -> pd.DataFrame:
    """The table, with the columns of `y` under these names."""
    if y is None:
        return frame
    y = collected(y)
    given = as_frame(y) if has_names(y) else pd.DataFrame(np.asarray(y))
    if len(given) != len(frame):
        raise ValueError(f"X has {len(frame)} rows, but y has {len(given)}: the lengths differ.")
    if not set(given) <= set(names):
        if given.shape[1] != len(names):
            raise ValueError(f"y must have a column for each of the states {listed(list(names))}.")
        given = given.set_axis(list(names), axis=1)
    frame = frame.copy(deep=False)
    for name, values in given.items():
        frame[name] = values.set_axis(frame.index)
    return frame


def _precisions(sample_weight: Any, sigma: Any, states: Sequence[str], rows: int) -> np.ndarray:
    """A row for each state. `sigma` may give each state its own."""
    if not isinstance(sigma, Mapping | pd.DataFrame):
        return np.tile(precisions(sample_weight, sigma, rows), (len(states), 1))
    if lacking := [name for name in states if name not in sigma]:
        raise ValueError(f"sigma has no errors for {listed(lacking)}.")
    return np.array([precisions(sample_weight, sigma[name], rows) for name in states])
