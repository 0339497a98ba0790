"""The estimator that finds the rule behind a table's classes."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import check_is_fitted

from polyfunc.classify.examples import Examples
from polyfunc.classify.writing import rule_text
from polyfunc.data.copies import pooled
from polyfunc.data.schema import as_frame
from polyfunc.data.training import name_of
from polyfunc.estimators.constraints import Constraints, check_for_classes
from polyfunc.estimators.labels import cost_matrix
from polyfunc.estimators.posing import SEARCH_PARAMETERS, Posing
from polyfunc.estimators.rule import RuleModel
from polyfunc.estimators.stability import term_stability
from polyfunc.estimators.summary import cut_off_line, performance_lines
from polyfunc.explain.terms import is_straight
from polyfunc.fitting.warmup import warm_up
from polyfunc.language.primitive import Primitive
from polyfunc.model.candidate import Candidate
from polyfunc.model.problem import Problem
from polyfunc.runtime.budget import Budget
lazy from polyfunc.discovery.rules import (
    RuleResult,
    as_candidates,
    discover_rule,
    error_of_rule,
    learner_of,
)
lazy from polyfunc.discovery.search import Earlier


class SymbolicClassifier(Posing, RuleModel):
    """Find the short rule that tells a table's classes apart, and their probabilities.

    The log-odds of a class are a sum of short terms, found as a regressor's are. With more than two
    classes the largest sum wins, or a cascade of tests peels off one class at a time.

    Parameters
    ----------
    method : {"auto", "linear", "search"}, default="auto"
        "auto" answers with the class that is expected to cost least. "search" (the paper's PA)
        has the same terms, and puts each threshold where it makes the fewest training errors.
        "linear" (LIN) does so with only the columns as they are.
    class_weight : dict or "balanced", optional
        How much a row of each class counts.
    costs : dict or array, optional
        The cost of each mistake: `{(true, predicted): cost}`, where the rest cost 1, or a matrix
        with a row for each true class, in the order of `classes_`.
    time_limit : float, optional
        Seconds for the whole fit. It replaces the budget that `effort` sets, so results then
        depend on the machine.
    effort : float, default=1.0
        The budget of the search for terms, counted in work. A seed then always gives the same
        answer.
    max_size : int, optional
        The most nodes (columns, constants and operations) in each function of the rule. By default
        it has as many short terms as the rows support.
    primitives, functions, units, order_by, group_by, vectors, lags, checkpoint, warm_start
        As for `SymbolicRegressor`. The target needs no unit.
    constraints : polyfunc.Constraints, optional
        Directions and curvatures are those of the log-odds of the second of two classes.
    n_jobs : int, default=1
        Processes to search on; -1 means one for each core. With `effort`, it does not change the
        result.
    random_state : int, RandomState or None, default=0
        Seeds the folds and the search.

    Attributes
    ----------
    rule_ : Rule
        The programs that predict and are printed.
    terms_ : DataFrame
        Each term's importance, effect, odds ratio and test.
    front_ : DataFrame
        Rules with fewer terms. `select` switches to one of them.
    method_ : str
        "linear" if the rule has only straight terms, and otherwise "search".
    complexity_ : int
        The rule's elementary operations.
    training_accuracy_, held_out_accuracy_, held_out_log_loss_, held_out_auc_ : float
        All but the first are cross-validated, on `held_out_rows_` rows; NaN if there was no time.
    majority_accuracy_, majority_log_loss_ : float
        Those of the classes' shares alone, on the same rows.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).integers(0, 10, (200, 2))
    >>> y = np.where((X[:, 0] > 2) & (X[:, 1] < 7), "yes", "no")
    >>> print(SymbolicClassifier(effort=0.1).fit(X, y).to_text())
    "yes" if x0 > 2.5 and x1 < 6.5
    else "no"
    """

    found_: RuleResult
    _saved_as = "classifier"
    target_lags, derivative = 0, False
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "method": [StrOptions({"auto", "linear", "search"})],
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "costs": [dict, "array-like", None],
        **SEARCH_PARAMETERS,
    }

    def __init__(
        self,
        *,
        method: str = "auto",
        class_weight: Any = None,
        costs: Any = None,
        time_limit: float | None = None,
        effort: float = 1.0,
        max_size: int | None = None,
        primitives: Any = None,
        functions: Sequence[str] | None = None,
        units: Mapping[str, Any] | None = None,
        constraints: Constraints | None = None,
        order_by: str | int | None = None,
        group_by: str | int | None = None,
        vectors: Mapping[str, Sequence[str | int]] | None = None,
        lags: int | None = None,
        checkpoint: str | PathLike[str] | None = None,
        warm_start: bool = False,
        n_jobs: int | None = 1,
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.class_weight = class_weight
        self.costs = costs
        self.time_limit = time_limit
        self.effort = effort
        self.max_size = max_size
        self.primitives = primitives
        self.functions = functions
        self.units = units
        self.constraints = constraints
        self.order_by = order_by
        self.group_by = group_by
        self.vectors = vectors
        self.lags = lags
        self.checkpoint = checkpoint
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for the rule. Only the ratios of the weights matter."""
        with self._all_or_nothing():
            earlier = self._progress() if self.warm_start and hasattr(self, "fitted_") else None
            vocabulary = self._vocabulary()
            budget = Budget(self.effort, self.time_limit)
            problem, rows = self._pose(X, y, sample_weight, *vocabulary)
            checkpoint = self._checkpoint(vocabulary[0], earlier)
            if warm_up():
                budget.started = time.perf_counter()
            learner = learner_of(problem, self.method, self.max_size or math.inf, budget)
            known = Earlier(checkpoint.candidates, checkpoint.runs, checkpoint.keep)
            self.found_ = discover_rule(problem, rows, learner, known, self.n_jobs)
            self.fitted_, self.runs_ = self.found_.front[-1], checkpoint.runs + 1
            is_linear = all(is_straight(branch.score) for branch in self.rule_.branches)
            is_linear &= self.method != "search"
            self.method_ = "linear" if is_linear or self.method == "linear" else "search"
            self._learn_ranges(problem.sample.columns, self._every_column())
        return self

    def _pose(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        primitives: tuple[Primitive, ...],
        readers: Sequence[Any],
    ) -> tuple[Problem, Examples]:
        labels = self._learn_classes(y, len(as_frame(X)), sample_weight)
        check_for_classes(self.constraints, len(self.classes_))
        codes = pd.Series(labels, name=name_of(y), dtype=float)
        columns, sample = self._learn_inputs(X, codes, sample_weight, None, readers)
        if self.order_by is None and self.group_by is None:
            sample = pooled(sample)
        rows = Examples(sample.columns, sample.target.astype(int), sample.weights**2, self.costs_)
        return self._plain_problem(columns, sample, primitives, self._units()), rows

    def _units(self) -> Mapping[str, Any] | None:
        """Log-odds are pure numbers."""
        return self.units and {**self.units, self.target_name_: "1"}

    def _candidates(self) -> list[Candidate]:
        return as_candidates(self.found_.terms)

    def _cost_matrix(self, counts: np.ndarray) -> np.ndarray:
        return cost_matrix(self.classes_, counts, self.class_weight, self.costs)

    @property
    def held_out_rows_(self) -> int:
        return self._fitted().held_out.rows

    @property
    def held_out_accuracy_(self) -> float:
        return self._fitted().held_out.accuracy

    @property
    def held_out_log_loss_(self) -> float:
        return self._fitted().held_out.log_loss

    @property
    def held_out_auc_(self) -> float:
        return self._fitted().held_out.auc

    @property
    def majority_accuracy_(self) -> float:
        return self._fitted().held_out.majority

    @property
    def majority_log_loss_(self) -> float:
        return self._fitted().held_out.majority_log_loss

    @property
    def front_(self) -> pd.DataFrame:
        """Each rule's `size` in operations, training `accuracy` and `log_loss`, and `formula`."""
        chosen = self._fitted()
        return pd.DataFrame(
            {
                "size": each.size,
                "accuracy": each.accuracy,
                "log_loss": each.log_loss,
                "chosen": each is chosen,
                "formula": rule_text(each.rule, self._labels).replace("\n", " "),
            }
            for each in self.found_.front
        )

    def select(self, size: int) -> Self:
        """Switch to the rule of this size in `front_`, for predictions and all outputs."""
        check_is_fitted(self)
        by_size = {each.size: each for each in self.found_.front}
        if size not in by_size:
            raise ValueError(f"The front has no rule of size {size}. It has {list(by_size)}.")
        self.fitted_ = by_size[size]
        return self

    def stability(
        self, X: Any, y: Any, n_resamples: int = 20, sample_weight: Any = None
    ) -> pd.DataFrame:
        """How often each term comes back when the fit is repeated on random halves of the rows.

        The index is the columns that a term reads. `share` is the share of the halves
        whose rule has it, and `in_formula` says whether this model's has.
        """
        check_is_fitted(self)
        return term_stability(self, X, y, n_resamples, sample_weight)

    def _facts(self) -> list[str]:
        is_chosen = self.fitted_ is self.found_.front[-1]
        why = "for lack of rows or time" if is_chosen else "for a rule that select chose"
        lines = performance_lines(self.fitted_.held_out) or [
            f"Held-out accuracy: not measured, {why}"
        ]
        cut_off = [cut_off_line(self.max_size)] * self.fitted_.is_cut_off
        return [*lines, f"Method: {self.method_}", *cut_off]

    def _error_function(
        self, X: Any, y: Any, sample_weight: Any, effort: float
    ) -> tuple[np.ndarray, Callable[[np.ndarray], float]]:
        problem, rows = self._pose(X, y, sample_weight, *self._vocabulary())
        if self.order_by is not None or self.group_by is not None:
            raise ValueError("A permutation test of a rule needs independent rows, not a series.")
        learner = learner_of(problem, self.method, self.max_size or math.inf, Budget(effort))
        return rows.outcomes, partial(error_of_rule, problem, rows, learner, effort)
