"""Pose a `SymbolicRegressor`'s table as a system of differential equations, and find it."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from polyfunc.estimators.constraints import make_rules
from polyfunc.estimators.noise import is_covariance
from polyfunc.estimators.system_summary import rival_table
from polyfunc.estimators.systems import LOSSES, SystemModel, state_names
from polyfunc.inference.result import Result
from polyfunc.language.primitive import Primitive
from polyfunc.language.program import Column
from polyfunc.language.rules import Rules
from polyfunc.language.template import Template
from polyfunc.runtime.budget import Budget
lazy from polyfunc.discovery.guesses import read_guesses
lazy from polyfunc.dynamics.finalists import discover_system
lazy from polyfunc.dynamics.problem import SystemProblem
lazy from polyfunc.dynamics.runs import Runs
lazy from polyfunc.dynamics.warmup import warm_up_paths

# With any of these, a formula is found for a spline's slopes instead.
_ON_SLOPES = (
    "lags",
    "target_lags",
    "vectors",
    "template",
    "robust_errors",
    "checkpoint",
    "warm_start",
)


class SystemSearcher(SystemModel):
    template_: Template | None
    unidentified_: list[list[str]]

    def _follows_paths(self: Any, readers: Sequence[Any], sigma: Any) -> bool:
        """Whether a fit is to find a system through its paths."""
        if not self.derivative:
            return False
        obstacles = [name for name in _ON_SLOPES if getattr(self, name)]
        obstacles += ["this loss"] * (self.loss not in LOSSES) + ["a reader"] * bool(readers)
        obstacles += ['method="linear"'] * (self.method == "linear")
        if not isinstance(sigma, Mapping | pd.DataFrame) and is_covariance(sigma):
            obstacles.append("a covariance matrix")
        if obstacles and self.derivative == 2:
            raise ValueError(f"derivative=2 cannot be used with {obstacles[0]}.")
        return not obstacles

    def _discover_system(
        self: Any, X: Any, y: Any, sample_weight: Any, sigma: Any, primitives: Sequence[Primitive]
    ) -> None:
        """Each equation adds to the effort, but a time limit is for all of them."""
        names = state_names(y)
        budget = Budget(self.effort * len(names) * self.n_searches, self.time_limit)
        runs, noise = self._learn_runs(X, y, names, sample_weight, sigma)
        if runs.freedom < 2:
            raise ValueError(
                f"{np.isfinite(runs.measured).sum()} values are too few to find a system, since"
                " the start of each state in each run takes one."
            )
        rules = [self._rules_for(name, primitives) for name in names]
        columns = _informative(self.structure_.inputs, runs)
        texts = [self.guesses] if isinstance(self.guesses, str) else self.guesses or []
        guesses = read_guesses(texts, self.structure_.inputs, rules[0], self.schema_.by_header)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        if warm_up_paths():
            budget.started = time.perf_counter()
        systems = discover_system(SystemProblem(runs, columns, rules, noise, guesses, seed), budget)
        self.data_digest_, self.runs_, self.template_, self.unidentified_ = "", 1, None, []
        self._hold(systems)
        for model, own in zip(self._parts(), rules, strict=True):
            model.rules_ = own

    def _rules_for(self: Any, name: str, primitives: Sequence[Primitive]) -> Rules:
        return make_rules(
            self.schema_.columns,
            name,
            max_size=self.max_size,
            primitives=primitives,
            units=self.units,
            constraints=self.constraints,
            structure=self.structure_.with_target(name),
        )

    def _hold_equation(self, result: Result) -> None:
        self.result_, self.estimate_ = result, result.estimate

    def _rival_systems(self) -> pd.DataFrame:
        return rival_table(self.system_, self.systems_.rivals)


def _informative(columns: list[Column], runs: Runs) -> list[Column]:
    """The states and time, and the other columns that vary and repeat none before them."""
    kept = [*runs.states, runs.time]
    seen = {runs.table[column.index].tobytes() for column in kept}
    for column in columns:
        values = runs.table[column.index]
        if column not in kept and np.ptp(values) and values.tobytes() not in seen:
            kept.append(column)
            seen.add(values.tobytes())
    return kept
