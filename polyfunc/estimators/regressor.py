"""The estimator that finds the formula behind a numeric target."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from polyfunc.data.training import numeric_target, training_sample
from polyfunc.estimators.formula import FormulaModel
from polyfunc.estimators.noise import precisions
from polyfunc.estimators.progress import progress_bar
from polyfunc.estimators.stability import term_stability
from polyfunc.estimators.tasks import LinearTask, SearchTask, Task, read_guesses
from polyfunc.explain.text import to_text
from polyfunc.fitting.sample import Sample
from polyfunc.fitting.warmup import warm_up
from polyfunc.language.program import columns_of
from polyfunc.language.rules import Rules
from polyfunc.search.budget import Budget
from polyfunc.stats.estimate import reestimate
from polyfunc.stats.permutation import outcomes

if TYPE_CHECKING:
    import networkx as nx


class SymbolicRegressor(FormulaModel):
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
    max_size : int, default=60
        The most nodes (columns, constants and operations) in a formula.
    guesses : str or list of str, optional
        Formulas for the search to start from, written as for `fit_formula`. They compete with
        whatever else it finds.
    robust_errors : bool, default=False
        Give standard errors that hold when the noise varies from row to row (HC3).
    n_jobs : int, default=1
        Threads to fit on; -1 means one for each core. It does not change the result.
    random_state : int, RandomState or None, default=0
        Seeds the choice of rows and moves.

    Attributes
    ----------
    front_ : DataFrame
        The best formula of each size. `select` switches to another of them.
    coefficients_ : DataFrame
        The chosen formula's constants, with standard errors and confidence intervals.
    derivation_ : networkx.DiGraph
        Which transformation derived each formula on the front, and from which.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(1, 5, (200, 2))
    >>> SymbolicRegressor().fit(X, 2 * np.pi * np.sqrt(X[:, 0] / X[:, 1])).to_text()
    '2*pi*sqrt(x0/x1)'
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "method": [StrOptions({"search", "linear"})],
        "time_limit": [Interval(Real, 0, None, closed="neither"), None],
        "effort": [Interval(Real, 0, None, closed="neither")],
        "max_size": [Interval(Integral, 1, 200, closed="both")],
        "guesses": [str, list, tuple, None],
        "robust_errors": ["boolean"],
        "n_jobs": [Integral, None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        *,
        method: str = "search",
        time_limit: float | None = None,
        effort: float = 1.0,
        max_size: int = 60,
        guesses: str | Sequence[str] | None = None,
        robust_errors: bool = False,
        n_jobs: int | None = 1,
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.time_limit = time_limit
        self.effort = effort
        self.max_size = max_size
        self.guesses = guesses
        self.robust_errors = robust_errors
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, sigma: Any = None) -> Self:
        """Search for the formula.

        Weights are relative precisions: only their ratios matter. `sigma` is instead the known
        standard deviation of each target value, or of all, and standard errors then follow from it.
        """
        budget = Budget(self.effort, self.time_limit)
        self._forget_fit()
        task, sample = self._pose(X, y, sample_weight, sigma)
        if warm_up():
            budget.started = time.perf_counter()
        with progress_bar() as watch:
            front, chosen = task.solve(sample, budget, effective_n_jobs(self.n_jobs), watch)
        if sigma is not None or self.robust_errors:
            again = partial(reestimate, known=sigma is not None, robust=self.robust_errors)
            front = [replace(f, estimate=again(f.estimate, sample)) for f in front]
        self.finalists_, self.estimate_ = front, front[chosen].estimate
        return self

    def _pose(self, X: Any, y: Any, sample_weight: Any, sigma: Any) -> tuple[Task, Sample]:
        self._validate_params()
        encoded = self._learn_columns(X, y)
        rows = encoded.shape[1]
        sample = training_sample(
            encoded, numeric_target(y, rows), precisions(sample_weight, sigma, rows)
        )
        columns, rules = self.schema_.columns, Rules(self.max_size)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        texts = [self.guesses] if isinstance(self.guesses, str) else self.guesses or []
        if self.method == "search":
            return SearchTask(columns, rules, seed, read_guesses(texts, columns, rules)), sample
        if texts:
            raise ValueError('guesses start a search, and method="linear" makes none.')
        return LinearTask(columns, rules, seed), sample

    def _error_function(
        self, X: Any, y: Any, sample_weight: Any, effort: float
    ) -> tuple[np.ndarray, Callable[[np.ndarray], float]]:
        task, sample = self._pose(X, y, sample_weight, None)
        return outcomes(sample), task.error_function(sample, effort)

    def _notes(self) -> list[str]:
        caution = "The formula was chosen on these rows, so its standard errors are optimistic."
        return [caution] * bool(columns_of(self.program_)) + super()._notes()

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
            for finalist in self.finalists_
        )

    @property
    def derivation_(self) -> "nx.DiGraph":
        from polyfunc.search.derivation import derivation_graph  # networkx is slow to import

        check_is_fitted(self)
        return derivation_graph(self.finalists_)

    def select(self, size: int) -> Self:
        """Switch to the formula of this size in `front_`, for predictions and all outputs."""
        check_is_fitted(self)
        by_size = {f.estimate.program.size: f.estimate for f in self.finalists_}
        if size not in by_size:
            raise ValueError(f"The front has no formula of size {size}. It has {list(by_size)}.")
        self.estimate_ = by_size[size]
        return self
