"""Fit several formulas that the user wrote, and put them on one scale."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from polyfunc.estimators.given import Limits, fit_formula
from polyfunc.estimators.units import check_names
from polyfunc.language.lexer import words_of
from polyfunc.language.program import lookups_of
from polyfunc.model.errors import Contaminated
lazy from polyfunc.dynamics.text import equations_in, is_system


def compare(
    formulas: Sequence[str] | Mapping[str, str],
    X: Any,
    y: Any = None,
    *,
    start: Mapping[str, float] | None = None,
    bounds: Limits | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Fit each formula to the same rows, and rank them by AICc.

    Parameters
    ----------
    formulas : list or dict of str
        Written as for `fit_formula`. The keys of a dict label the rows of the result.
    start, bounds : dict, optional
        As for `fit_formula`. Each formula takes those of its own constants.
    **options
        The other arguments of `fit_formula`, such as `sigma` or `loss`.

    Returns
    -------
    DataFrame
        The best first: its `formula`, its number of `constants`, `rmse`, `log_likelihood`, `aicc`,
        `bic`, `probability` (its Akaike weight) and the fitted `model`.

    Examples
    --------
    >>> x = np.arange(1.0, 9.0)
    >>> y = [3.4, 4.9, 6.1, 6.6, 7.2, 7.4, 7.8, 8.0]
    >>> compare({"line": "a + b*x", "saturation": "a*x/(b + x)"}, x, y).index[0]
    'saturation'
    """
    if isinstance(formulas, str) or not len(formulas):
        raise ValueError("formulas must be a list or a dict of one formula or more.")
    if callable(options.get("loss")):
        raise ValueError("A loss of your own has no likelihood by which to compare formulas.")
    texts = dict(formulas if isinstance(formulas, Mapping) else enumerate(formulas))
    names = {label: _names_in(text) for label, text in texts.items()}
    shared: dict[str, Any] = {"start": {} if start is None else start, "bounds": bounds or {}}
    in_any = sorted(name for name in set().union(*names.values()) if name.isidentifier())
    for argument, given in shared.items():
        check_names(argument, dict(given), in_any, "name in the formulas")
    rows = []
    for label, text in texts.items():
        own: dict[str, Any] = {
            argument: {name: value for name, value in given.items() if name in names[label]}
            for argument, given in shared.items()
            if len(given)
        }
        try:
            rows.append(_scores(fit_formula(text, X, y, **own, **options)))
        except ValueError as error:
            raise ValueError(f"In {text}: {error}") from error
    table = pd.DataFrame(rows, list(texts)).sort_values(["aicc", "bic"], kind="stable")
    if np.isfinite(table["aicc"]).any():
        table["probability"] = special.softmax(-table["aicc"].to_numpy() / 2)
    return table


def _names_in(formula: str) -> set[str]:
    sides = equations_in(formula)[0].values() if is_system(formula) else [formula]
    return {word.name for side in sides for word in words_of(side)}


def _scores(model: Any) -> dict[str, Any]:
    """Both criteria count the noise's fitted constants too, and rows that were left out."""
    system = getattr(model, "system_", None)
    found = system or model.estimate_
    constants = len(found.values) if system else found.rows - found.freedom + len(found.at_bounds)
    if found.levels:  # the likelihood is marginal, so a spread stands for all the levels' values
        constants = len(found.values) + len(lookups_of(found.program))
    if system:  # its starts are integrated out, and take a value each
        count = constants + sum(
            fit.likelihood.constant_count + bool(fit.slack) for fit in system.fits
        )
        rows = system.freedom + len(system.values)
    else:
        count = constants + found.likelihood.constant_count
        rows = found.rows + len(model.outliers_) * (Contaminated in found.likelihood.kind)
    deviance, spare = -2 * found.log_likelihood, rows - count - 1
    return {
        "formula": model.formula,
        "constants": constants,
        "rmse": found.rmse,
        "log_likelihood": found.log_likelihood,
        "aicc": deviance + 2 * count * rows / spare if spare > 0 else math.inf,
        "bic": deviance + count * math.log(rows),
        "probability": math.nan,
        "model": model,
    }
