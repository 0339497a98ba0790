"""Ask whether a model has found anything, by giving it targets in which there is nothing."""

from collections.abc import Callable
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import clone
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, validate_params

from polyfunc.estimators.base import TableModel
from polyfunc.fitting.warmup import warm_up
from polyfunc.inference.permutation import Significance, shuffle_rows
from polyfunc.runtime.executor import in_parallel

_BATCHES_PER_JOB = 4


@validate_params(
    {
        "estimator": [TableModel],
        "n_permutations": [Interval(Integral, 2, None, closed="left")],
        "effort": [Interval(Real, 0, None, closed="neither")],
        "n_jobs": [Integral, None],
        "random_state": ["random_state"],
    },
    prefer_skip_nested_validation=False,
)
def permutation_test(
    estimator: Any,
    X: Any,
    y: Any,
    n_permutations: int = 99,
    *,
    sample_weight: Any = None,
    effort: float = 0.1,
    n_jobs: int | None = -1,
    random_state: Any = 0,
) -> Significance:
    """Solve the whole problem, search included, for the real target and for permutations of it.

    Parameters
    ----------
    estimator : a polyfunc regressor or classifier
        It need not be fitted, and is never refitted. If it was fitted on this table, it keeps the
        result as `significance_`, and its `summary()` shows it.
    n_permutations : int, default=99
        The smallest possible p-value is 1 / (n_permutations + 1).
    effort : float, default=0.1
        The work for each target, real or permuted. It replaces the estimator's `effort` and
        `time_limit`, so that the clock cannot favour any of them.
    n_jobs : int, default=-1
        Processes to solve on; -1 means one for each core. It does not change the result.
    random_state : int, RandomState or None, default=0
        Seeds the permutations.

    Returns
    -------
    Significance
        With `p_value`, `significance_index`, `error` and `null_errors`.
    """
    solver = clone(estimator)
    target, error_of = solver._error_function(X, y, sample_weight, effort)
    warm_up()
    seeds = check_random_state(random_state).randint(2**31 - 1, size=n_permutations)
    batches = np.array_split(seeds, min(_BATCHES_PER_JOB * effective_n_jobs(n_jobs), len(seeds)))
    error = error_of(target)
    draw = getattr(solver, "series_null_", None) or shuffle_rows
    errors = in_parallel(
        (partial(_null_errors, error_of, draw, target, b) for b in batches), n_jobs
    )
    result = Significance(error, np.concatenate(errors))
    if _table_traits(estimator) == _table_traits(solver):
        estimator.significance_ = result
    return result


def _null_errors(
    error_of: Callable[[np.ndarray], float],
    draw: Callable[[np.ndarray, np.random.Generator], np.ndarray],
    target: np.ndarray,
    seeds: np.ndarray,
) -> list[float]:
    return [error_of(draw(target, np.random.default_rng(seed))) for seed in seeds]


def _table_traits(model: TableModel) -> list[Any] | None:
    """What a model remembers of its table. It keeps no rows, but their medians tell most apart."""
    if not hasattr(model, "schema_"):
        return None
    return [model.target_name_, *((c.name, c.levels or c.fill) for c in model.schema_.columns)]
