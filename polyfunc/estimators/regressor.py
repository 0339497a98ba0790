"""The estimator that finds the formula behind a numeric target."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Integral
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted
lazy import networkx as nx

from polyfunc.data.structure import MOST_LAGS
from polyfunc.estimators.constraints import Constraints, constant_units
from polyfunc.estimators.posing import SEARCH_PARAMETERS, RegressionPosing
from polyfunc.estimators.progress import progress_bar
from polyfunc.estimators.stability import term_stability
from polyfunc.estimators.suggestions import suggested_rows
from polyfunc.estimators.summary import cut_off_line, form_text, is_decided, rival_lines
from polyfunc.estimators.system_search import SystemSearcher
from polyfunc.estimators.targets import several_targets
from polyfunc.estimators.templates import part_texts, template_lines
from polyfunc.explain.text import to_text
from polyfunc.fitting.warmup import warm_up
from polyfunc.inference.effects import Effect
from polyfunc.inference.held_out import HeldOutError
from polyfunc.inference.permutation import outcomes
from polyfunc.inference.result import Finalist, Result
from polyfunc.inference.rivals import Rival
from polyfunc.language.program import Column, Sum, columns_of
from polyfunc.language.template import Template
from polyfunc.model.candidate import Candidate
from polyfunc.model.custom import Loss
from polyfunc.model.problem import Problem
from polyfunc.runtime.budget import Budget
lazy from polyfunc.discovery.chance import error_of_line, error_of_search
lazy from polyfunc.discovery.linear import select_line
lazy from polyfunc.discovery.search import Earlier, discover
lazy from polyfunc.inference.derivation import derivation_graph
lazy from polyfunc.search.bank import FullSearch
lazy from polyfunc.templates.identification import unidentified


class SymbolicRegressor(RegressionPosing, SystemSearcher):
    """Find the short formula behind a table.

    Parameters
    ----------
    method : {"search", "linear"}, default="search"
        "linear" is LIN: a linear formula in the inputs that stepwise selection keeps. It needs no
        budget.
    time_limit : float, optional
        Seconds to search for. It replaces the budget that `effort` sets, so results then depend
        on the machine. Either way the search ends early once it has the law.
    effort : float, default=1.0
        The budget, counted in work: 1 is a few seconds. A seed then always gives the same answer.
    max_size : int, optional
        The most nodes (columns, constants and operations) in a formula. By default a law may have
        80, and a model as many short terms as the rows support.
    guesses : str or list of str, optional
        Formulas for the search to start from, written as for `fit_formula`. They compete with
        whatever else it finds.
    template : str, optional
        A formula with free functions, such as "exp(f(T))*g(p, q) + k*z". It stays as written. Its
        constants are fitted, and each function is searched for over just its arguments.
    primitives : list, optional
        Functions to add to the standard ones: made with `polyfunc.primitive`, or names of packs.
    functions : list of str, optional
        The standard functions to keep, such as `["exp", "log"]`. By default, all.
    units : dict, optional
        The units of the columns and the target, such as `{"v": "m/s"}`, which no formula breaks.
    constraints : polyfunc.Constraints, optional
        Columns that must or must not appear, signs, directions, limits and forbidden nestings.
    order_by, group_by : str, optional
        The column that orders the rows in time, and the one that splits them into series.
    vectors : dict, optional
        Names for lists of columns that loops may run over, such as `{"signal": ["v1", "v2"]}`.
    lags : int, optional
        How many earlier rows of the inputs a formula may read: 2, or 0 with `derivative`.
    target_lags : int, default=0
        How many earlier values of the target it may read. Such a model can `forecast`.
    derivative : bool or 2, default=False
        Find differential equations along `order_by`, with the targets as their states. With 2,
        they are for the accelerations. Such a model can `simulate`.
    loss : str or function, default="auto"
        The model of the noise. "auto" chooses with the formula, among even noise, noise that grows
        with the value, heavy tails and counts. "squared" is least squares, "robust" discounts
        outliers, and "relative" takes errors for a share of the value. "poisson" is for counts,
        "binomial" for shares and "gamma" for positive amounts. A function takes the target and the
        predictions, and gives each row's loss.
    robust_errors : bool, default=False
        Give standard errors that hold however the noise varies from row to row (HC3).
    n_searches : int, default=1
        Independent searches, each with the whole `effort`, whose fronts are merged.
    checkpoint : path, optional
        A file that keeps the best formulas as the search runs. If it exists, the search resumes.
    warm_start : bool, default=False
        Carry on from the last fit, which must have been to the same table.
    n_jobs : int, default=1
        Processes to search on; -1 means one for each core. With `effort`, it does not change the
        result.
    random_state : int, RandomState or None, default=0
        Seeds the choice of rows and moves.

    Attributes
    ----------
    front_ : DataFrame
        The best formula of each size. `select` switches to another of them.
    rivals_ : DataFrame
        The distinct formulas that the data cannot rule out, each with its probability.
    terms_ : DataFrame
        The chosen formula's terms, each with its importance, its effect and its test.
    held_out_rmse_, held_out_r2_ : float
        Its errors on `held_out_rows_` rows that it was not fitted to.
    coefficients_ : DataFrame
        The chosen formula's constants, with standard errors and confidence intervals.
    parts_ : dict
        With a `template`, the text of each free function, under a heading such as "g(p, q)".
    outliers_ : Index
        The training rows far from the formula. `outliers_left_out_` says if the fit discounts them.
    models_ : dict
        After a fit to several targets, a model for each, by name.
    derivation_ : networkx.DiGraph
        Which transformation derived each formula on the front, and from which.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(1, 5, (200, 2))
    >>> SymbolicRegressor().fit(X, 2 * np.pi * np.sqrt(X[:, 0] / X[:, 1])).to_text()
    '2*pi*sqrt(x0/x1)'
    """

    result_: Result
    template_: Template | None
    _saved_as = "regressor"
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "method": [StrOptions({"search", "linear"})],
        "guesses": [str, list, tuple, None],
        "template": [str, None],
        "target_lags": [Interval(Integral, 0, MOST_LAGS, closed="both")],
        "derivative": ["boolean", Interval(Integral, 0, 2, closed="both")],
        "loss": [str, callable],
        "robust_errors": ["boolean"],
        "n_searches": [Interval(Integral, 1, None, closed="left")],
        **SEARCH_PARAMETERS,
    }

    def __init__(
        self,
        *,
        method: str = "search",
        time_limit: float | None = None,
        effort: float = 1.0,
        max_size: int | None = None,
        guesses: str | Sequence[str] | None = None,
        template: str | None = None,
        primitives: Any = None,
        functions: Sequence[str] | None = None,
        units: Mapping[str, Any] | None = None,
        constraints: Constraints | None = None,
        order_by: str | int | None = None,
        group_by: str | int | None = None,
        vectors: Mapping[str, Sequence[str | int]] | None = None,
        lags: int | None = None,
        target_lags: int = 0,
        derivative: int = False,
        loss: str | Loss = "auto",
        robust_errors: bool = False,
        n_searches: int = 1,
        checkpoint: str | PathLike[str] | None = None,
        warm_start: bool = False,
        n_jobs: int | None = 1,
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.time_limit = time_limit
        self.effort = effort
        self.max_size = max_size
        self.guesses = guesses
        self.template = template
        self.primitives = primitives
        self.functions = functions
        self.units = units
        self.constraints = constraints
        self.order_by = order_by
        self.group_by = group_by
        self.vectors = vectors
        self.lags = lags
        self.target_lags = target_lags
        self.derivative = derivative
        self.loss = loss
        self.robust_errors = robust_errors
        self.n_searches = n_searches
        self.checkpoint = checkpoint
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, sigma: Any = None) -> Self:
        """Search for the formula.

        Weights are relative precisions; for counts they are exposures, and for shares trials.
        `sigma` is instead the known standard deviation of each target value or of all, or their
        covariance matrix. The choice of formula and its standard errors then follow from it.
        """
        with self._all_or_nothing():
            self._fit(X, y, sample_weight, sigma)
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any, sigma: Any) -> None:
        earlier = self._progress() if self.warm_start and hasattr(self, "estimate_") else None
        self._forget_fit()
        vocabulary = self._vocabulary()
        if self._follows_paths(vocabulary[1], sigma):
            self._discover_system(X, y, sample_weight, sigma, vocabulary[0])
            return
        if (targets := several_targets(y)) is not None:
            if self.checkpoint is not None or self.warm_start:
                raise ValueError("checkpoint and warm_start take one target at a time.")
            self._fit_each(X, targets, sample_weight=sample_weight, sigma=sigma)
            return
        budget = Budget(self.effort, self.time_limit)
        problem = self._pose(X, y, sample_weight, sigma, *vocabulary)
        former = partial(self._version_1_digest, X, y, sample_weight, sigma, vocabulary[1])
        checkpoint = self._checkpoint(vocabulary[0], earlier, former)
        if warm_up():
            budget.started = time.perf_counter()
        if self.method == "linear":
            self.result_ = select_line(problem)
        else:
            known = Earlier(checkpoint.candidates, checkpoint.runs, checkpoint.keep)
            jobs, size = (self.n_jobs, self.n_searches), self.max_size or math.inf
            with progress_bar() as watch:
                self.result_ = discover(problem, budget, known, *jobs, watch, size)
        self.estimate_, self.runs_ = self.result_.estimate, checkpoint.runs + 1
        filled = self._filled()
        self.unidentified_ = unidentified(filled, problem.sample) if filled else []
        self._learn_ranges(problem.sample.columns, self._every_column())
        self._learn_outliers(problem.all_rows, X, y)

    def _candidates(self) -> list[Candidate]:
        return [finalist.candidate for finalist in self.result_.front]

    def _problem(self, X: Any, y: Any, sample_weight: Any = None, sigma: Any = None) -> Problem:
        return self._pose(X, y, sample_weight, sigma, *self._vocabulary())

    def _error_function(
        self, X: Any, y: Any, sample_weight: Any, effort: float
    ) -> tuple[np.ndarray, Callable[[np.ndarray], float]]:
        problem = self._problem(X, y, sample_weight)
        self._learn_null(problem.sample)
        if self.method == "linear":
            return outcomes(problem.sample), partial(error_of_line, problem)
        full_search = FullSearch.of(problem.columns, problem.sample, problem.rules)
        return outcomes(problem.sample), partial(error_of_search, problem, full_search, effort)

    def _rivals(self) -> Sequence[Rival]:
        """After `select`, the user has decided the form."""
        return self.result_.rivals if self.estimate_ is self.result_.estimate else ()

    def _finalist(self) -> Finalist:
        """That of the chosen formula. Nothing is known of one that is not on the front."""
        program = self.program_
        bare = Finalist(self.estimate_, 0.0, Candidate(program, math.inf, "given"))
        return next((each for each in self.result_.front if each.estimate is self.estimate_), bare)

    def _effects(self) -> Sequence[Effect]:
        return self._finalist().effects

    def _held_out(self) -> HeldOutError:
        return self._finalist().held_out

    @property
    def held_out_rmse_(self) -> float:
        return self._held_out().rmse

    @property
    def held_out_r2_(self) -> float:
        return self._held_out().r2

    @property
    def held_out_rows_(self) -> int:
        return self._held_out().rows

    def _is_decided(self) -> bool:
        return not self._rivals() or is_decided(self.estimate_, self._rivals())

    def _doubts(self) -> list[str]:
        is_law = self._rivals() and not self.result_.front[self.result_.chosen].is_model
        lines = rival_lines(self.estimate_, self._rivals()) if is_law else []
        parts = template_lines(self.parts_, self.unidentified_)
        return ["\n".join(section) for section in (parts, lines) if section]

    def _filled(self) -> Template | None:
        """The template, if there is one, with the parts of the chosen formula."""
        return self.template_.matched(self.program_) if self.template_ else None

    @property
    def parts_(self) -> dict[str, str]:
        check_is_fitted(self)
        filled = self._filled()
        return part_texts(filled) if filled else {}

    def _notes(self) -> list[str]:
        caution = "The standard errors of the constants suppose that this form is the right one."
        no_law = "No short law was found. This is one of many formulas that approximate the table."
        notes = [no_law] * all(finalist.is_model for finalist in self.result_.front) + [caution]
        notes *= bool(columns_of(self.program_))
        notes += [cut_off_line(self.max_size)] * self._finalist().is_cut_off
        if copies := self.result_.copies:
            notes.append(
                f"{copies} more row{'s are exact copies' if copies > 1 else ' is an exact copy'},"
                " too exact for chance. Copies add weight to a row, but are no new evidence."
            )
        return notes + super()._notes()

    @property
    def front_(self) -> pd.DataFrame:
        check_is_fitted(self)
        return pd.DataFrame(
            {
                "size": finalist.estimate.program.size,
                "rmse": finalist.estimate.rmse,
                "r2": finalist.estimate.r2,
                "description_length": finalist.length,
                "chosen": finalist.estimate is self.estimate_,
                "formula": to_text(finalist.estimate.program),
            }
            for finalist in self.result_.front
        )

    @property
    def rivals_(self) -> pd.DataFrame:
        """Each one's `probability`, `size`, `rmse`, `shape`, `formula`, `form` and `constants`."""
        check_is_fitted(self)
        if self._has_several_equations:
            return self._rival_systems()
        return pd.DataFrame(
            {
                "probability": probability,
                "size": estimate.program.size,
                "rmse": estimate.rmse,
                "chosen": estimate is self.estimate_,
                "shape": name,
                "formula": to_text(estimate.program),
                "form": form_text(estimate.program),
                "constants": estimate.table()["value"].to_dict(),
            }
            for estimate, probability, name in self.result_.rivals
        )

    @property
    def derivation_(self) -> nx.DiGraph:
        check_is_fitted(self)
        return derivation_graph(self.result_.front)

    def select(self, size: int) -> Self:
        """Switch to the formula of this size in `front_`, for predictions and all outputs."""
        check_is_fitted(self)
        by_size = {f.estimate.program.size: f.estimate for f in self.result_.front}
        if size not in by_size:
            raise ValueError(f"The front has no formula of size {size}. It has {list(by_size)}.")
        self.estimate_ = by_size[size]
        return self

    def suggest(
        self, n: int = 3, ranges: Mapping[Any, Any] | None = None, among: Any = None
    ) -> pd.DataFrame:
        """The next `n` measurements that would best tell the rivals apart, the best first.

        Where one form is certain, or after `select`, they are those that most tighten its
        constants. Each row is chosen for what it adds to the rows before it.

        Parameters
        ----------
        n : int, default=3
            How many rows to give.
        ranges : dict, optional
            By column: `(low, high)`, one value to hold it at, or a list of a category's labels.
            Other columns vary as they did in training.
        among : table, optional
            Rows to choose from instead. Those chosen keep their index and all their columns.
        """
        check_is_fitted(self)
        return suggested_rows(self, n, ranges, among)

    def _columns_with(self, rivals: Sequence[Rival]) -> list[Column]:
        """Those that the formula or one of these rivals reads."""
        return columns_of(Sum((self.program_, *(rival.estimate.program for rival in rivals))))

    def stability(
        self, X: Any, y: Any, n_resamples: int = 20, sample_weight: Any = None
    ) -> pd.DataFrame:
        """How often each term comes back when the fit is repeated on random halves of the rows.

        The index is the term, with `c` for each constant. `share` is the share of the halves
        whose formula has it, and `in_formula` says whether this model's has.
        """
        check_is_fitted(self)
        return term_stability(self, X, y, n_resamples, sample_weight)

    @property
    def coefficients_(self) -> pd.DataFrame:
        """Each constant's `value`, `std_error`, `t`, `p`, 95% interval and, if known, `unit`."""
        if self._has_several_equations:
            return super().coefficients_
        table, units = super().coefficients_, constant_units(self.program_, self.rules_)
        if units is None:
            return table
        # The constants come first. A level's row, such as A[north], has its constant's unit.
        named = dict(zip(table.index, units, strict=False))
        return table.assign(unit=[named.get(name.partition("[")[0], "") for name in table.index])
