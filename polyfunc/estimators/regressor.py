"""The estimator that finds the formula behind a numeric target."""

import time
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar, Self

import pandas as pd
from joblib import effective_n_jobs
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted

from polyfunc.data.training import checked_weights, numeric_target, training_sample
from polyfunc.estimators.formula import FormulaModel
from polyfunc.estimators.progress import progress_bar
from polyfunc.explain.text import to_text
from polyfunc.fitting.warmup import warm_up
from polyfunc.language.rules import Rules
from polyfunc.search.budget import Budget
from polyfunc.search.discovery import discover

if TYPE_CHECKING:
    import networkx as nx


class SymbolicRegressor(FormulaModel):
    """Find the short formula behind a table.

    Parameters
    ----------
    time_limit : float, optional
        Seconds to search for. It replaces the budget that `effort` sets, so results then depend
        on the machine. Either way the search ends early once it has the law.
    effort : float, default=1.0
        The budget, counted in work: 1 is a few seconds. A seed then always gives the same answer.
    max_size : int, default=60
        The most nodes (columns, constants and operations) in a formula.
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
        "time_limit": [Interval(Real, 0, None, closed="neither"), None],
        "effort": [Interval(Real, 0, None, closed="neither")],
        "max_size": [Interval(Integral, 1, 200, closed="both")],
        "n_jobs": [Integral, None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        *,
        time_limit: float | None = None,
        effort: float = 1.0,
        max_size: int = 60,
        n_jobs: int | None = 1,
        random_state: Any = 0,
    ) -> None:
        self.time_limit = time_limit
        self.effort = effort
        self.max_size = max_size
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for the formula. Weights are relative precisions: only their ratios matter."""
        budget = Budget(self.effort, self.time_limit)
        self._validate_params()
        vars(self).pop("estimate_", None)
        columns = self._learn_columns(X, y)
        rows = columns.shape[1]
        sample = training_sample(
            columns, numeric_target(y, rows), checked_weights(sample_weight, rows)
        )
        if warm_up():
            budget.started = time.perf_counter()
        with progress_bar() as watch:
            self.finalists_ = discover(
                self.schema_.columns,
                sample,
                Rules(self.max_size),
                budget,
                threads=effective_n_jobs(self.n_jobs),
                seed=int(check_random_state(self.random_state).randint(2**31 - 1)),
                watch=watch,
            )
        self.estimate_ = min(self.finalists_, key=lambda finalist: finalist.length).estimate
        return self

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
