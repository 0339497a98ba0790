"""The estimator that finds the rule behind a table's classes."""

import time
from collections.abc import Callable
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions

from polyfunc.classify.choice import choose_rule, regression_error
from polyfunc.classify.examples import FOLDS, Examples
from polyfunc.classify.problem import Setting, Stage
from polyfunc.classify.sharing import rule_budget, start_workers
from polyfunc.estimators.labels import cost_matrix
from polyfunc.estimators.rule import RuleModel, distinct_rows
from polyfunc.fitting.warmup import warm_up
from polyfunc.runtime.budget import Budget
from polyfunc.runtime.executor import searching
from polyfunc.search.bank import FullSearch

_SEARCH = (Stage.SMOOTHED, Stage.NONLINEAR, Stage.SEARCHED)
_MOST_PERMUTED_ROWS = 6000


class SymbolicClassifier(RuleModel):
    """Find the short rule that tells a table's classes apart.

    It regresses each class's indicator, and takes the threshold with the fewest errors. With more
    than two classes the largest function wins, or a cascade of tests peels off one at a time.

    Parameters
    ----------
    method : {"auto", "linear", "search"}, default="auto"
        "linear" selects columns by F statistics (LIN); "search" also builds nonlinear terms and
        logical tests (PA); "auto" chooses between them on held-out rows.
    class_weight : dict or "balanced", optional
        How much a row of each class counts.
    costs : dict or array, optional
        The cost of each mistake: `{(true, predicted): cost}`, where the rest cost 1, or a matrix
        with a row for each true class, in the order of `classes_`.
    time_limit : float, optional
        Seconds for the whole fit. It replaces the budget that `effort` sets, so results then
        depend on the machine.
    effort : float, default=1.0
        The budget, counted in work: 1 is a few seconds. A seed then always gives the same answer.
    max_size : int, default=120
        The most nodes (columns, constants and operations) in each function of the rule.
    n_jobs : int, default=1
        Processes for the classes and the folds; -1 means one for each core. With `effort`, it does
        not change the result. A `time_limit` under 10 seconds uses one.
    random_state : int, RandomState or None, default=0
        Seeds the folds and the search.

    Attributes
    ----------
    rule_ : Rule
        The programs that predict and are printed.
    method_ : str
        "linear" or "search": the method that gave the rule.
    complexity_ : int
        The rule's elementary operations.
    training_accuracy_, held_out_accuracy_ : float
        The second is cross-validated, on `held_out_rows_` rows; NaN if there was no time for it.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).integers(0, 10, (200, 2))
    >>> y = np.where((X[:, 0] > 2) & (X[:, 1] < 7), "yes", "no")
    >>> print(SymbolicClassifier(effort=0.1).fit(X, y).to_text())
    "yes" if x0 > 2.5 and x1 < 6.5
    else "no"
    """

    _saved_as = "classifier"
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "method": [StrOptions({"auto", "linear", "search"})],
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "costs": [dict, "array-like", None],
        "time_limit": [Interval(Real, 0, None, closed="neither"), None],
        "effort": [Interval(Real, 0, None, closed="neither")],
        "max_size": [Interval(Integral, 1, 200, closed="both")],
        "n_jobs": [Integral, None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        *,
        method: str = "auto",
        class_weight: Any = None,
        costs: Any = None,
        time_limit: float | None = None,
        effort: float = 1.0,
        max_size: int = 120,
        n_jobs: int | None = 1,
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.class_weight = class_weight
        self.costs = costs
        self.time_limit = time_limit
        self.effort = effort
        self.max_size = max_size
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for the rule. Only the ratios of the weights matter."""
        budget = rule_budget(self.effort, self.time_limit)
        self._validate_params()
        rows = distinct_rows(self._encode(X, y, sample_weight))
        if warm_up():
            budget.started = time.perf_counter()
        jobs = start_workers(self.n_jobs, max(FOLDS, len(rows.classes) - 1), budget)
        with searching():
            setting, stages = self._setting(rows), _stages(self.method, rows)
            choice = choose_rule(setting, stages, rows, budget, jobs)
            self._adopt(choice.rule, rows)
        is_linear = choice.recipe.stage in (Stage.CONSTANT, Stage.LINEAR)
        self.method_ = "linear" if is_linear and self.method != "search" else "search"
        self.held_out_accuracy_ = choice.held_out_accuracy
        self.held_out_rows_ = choice.held_out_rows
        return self

    def _setting(self, rows: Examples) -> Setting:
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        full_search = FullSearch.of(self.schema_.columns, rows.indicator(0))
        return Setting(full_search, self.max_size, seed)

    def _cost_matrix(self, counts: np.ndarray) -> np.ndarray:
        return cost_matrix(self.classes_, counts, self.class_weight, self.costs)

    def _facts(self) -> list[str]:
        held_out = (
            f"{self.held_out_accuracy_:.3f}, on {self.held_out_rows_} distinct rows, each answered"
            " by a rule that was searched for, fitted and chosen without it"
            if self.held_out_rows_
            else "not measured, for lack of rows or time"
        )
        return [f"Held-out accuracy: {held_out}", f"Method: {self.method_}"]

    def _error_function(
        self, X: Any, y: Any, sample_weight: Any, effort: float
    ) -> tuple[np.ndarray, Callable[[np.ndarray], float]]:
        self._validate_params()
        rows = distinct_rows(self._encode(X, y, sample_weight))
        return rows.outcomes, partial(_error, self._setting(rows), self.method, rows, effort)


def _stages(method: str, rows: Examples) -> tuple[Stage, ...]:
    """On many rows of many classes, "auto" skips LIN, whose permutations would take the budget."""
    if method == "linear":
        return (Stage.LINEAR,)
    is_slow = len(rows.classes) > 2 and len(rows) * len(rows.classes) > _MOST_PERMUTED_ROWS
    return _SEARCH if method == "search" or is_slow else (Stage.LINEAR, *_SEARCH)


def _error(
    setting: Setting, method: str, rows: Examples, effort: float, shuffled: np.ndarray
) -> float:
    with searching():
        return regression_error(
            setting, _stages(method, rows), rows.with_outcomes(shuffled), Budget(effort)
        )
