"""Which terms of a formula come back when the rows change."""

from collections import Counter
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.utils import check_random_state, check_scalar

from polyfunc.data.schema import as_frame
from polyfunc.data.series import series_frame
from polyfunc.data.training import checked_weights, numeric_target, target_column
from polyfunc.explain.text import to_text
from polyfunc.kernels.loops import AGE
from polyfunc.language import standard
from polyfunc.language.canonical import (
    add,
    indicator,
    is_call,
    is_indicator,
    join_term,
    multiply,
    rewrite,
    split_term,
    subtract,
    terms_of,
)
from polyfunc.language.parser import canonical_form
from polyfunc.language.program import ONE, Constant, Program, Recognized, columns_of, with_leaves
from polyfunc.language.reading import arrange
from polyfunc.runtime.executor import in_parallel
from polyfunc.stats.constants import constant_names

_FEWEST_GROUPS, _STRETCHES = 4, 10


def term_stability(
    model: Any, X: Any, y: Any, n_resamples: int, sample_weight: Any
) -> pd.DataFrame:
    """Refit on halves, drawn without replacement: a repeated row would pass for evidence."""
    check_scalar(n_resamples, "n_resamples", Integral, min_val=1)
    frame = as_frame(X)
    read = target_column if is_classifier(model) else numeric_target
    target, weights = np.asarray(read(y, len(frame))), checked_weights(sample_weight, len(frame))
    rng, rows = check_random_state(model.random_state), np.flatnonzero(weights)
    blocks = _blocks(model, frame, y)
    units = np.unique(blocks[rows])
    kept = [
        np.isin(blocks, rng.choice(units, (len(units) + 1) // 2, replace=False))
        for _ in range(n_resamples)
    ]
    # Rows leave by their weight, so that every half reads the columns alike.
    named = pd.Series(target, name=model.target_name_)  # units know the target by its name
    refits = (partial(_refit, clone(model), frame, named, weights * half) for half in kept)
    own = _terms_of(model)
    counts = Counter(dict.fromkeys(own, 0))
    counts.update(name for names in in_parallel(refits, model.n_jobs) for name in names)
    return pd.DataFrame(
        [(name, count / n_resamples, name in own) for name, count in counts.most_common()],
        columns=["term", "share", "in_formula"],
    ).set_index("term")


def _blocks(model: Any, frame: pd.DataFrame, y: Any) -> np.ndarray:
    """Which rows stay or leave together: each alone, whole groups, or stretches of a series."""
    structure = model.structure_
    if not (structure and (structure.time or structure.arrangement.group_by)):
        return np.arange(len(frame))
    table, order = structure.expand(series_frame(frame, y, structure.arrangement), used=[])
    groups = np.cumsum(table[AGE] == 0)
    stretches = np.arange(len(frame)) * _STRETCHES // len(frame)
    return (groups if groups[-1] >= _FEWEST_GROUPS else stretches)[order.argsort()]


def _refit(model: Any, frame: pd.DataFrame, target: pd.Series, weights: np.ndarray) -> list[str]:
    model.set_params(n_jobs=1, checkpoint=None, warm_start=False)
    return _terms_of(model.fit(frame, target, weights))


def _terms_of(model: Any) -> list[str]:
    """A model's knots move from fit to fit, so its terms go by the columns that they read."""
    subject = model._subject()
    if not (subject.is_model or subject.classes):
        return term_names(subject.answer)
    terms = (term for score in subject.scores for term in score.form.terms)
    return list(dict.fromkeys(", ".join(column.name for column in columns_of(t)) for t in terms))


def term_names(program: Program) -> list[str]:
    """Each term but the constant one, without its coefficient and with `c` for other constants."""
    exact = with_leaves(program, lambda n: Constant(n.value) if isinstance(n, Recognized) else n)
    names = []
    for term in terms_of(rewrite(canonical_form(exact), _without_branches)):
        if factors := split_term(term)[1]:
            body = arrange(join_term(ONE, factors))
            names.append(to_text(body, {id(node): "c" for _, node in constant_names(body)}))
    return list(dict.fromkeys(names))


def _without_branches(node: Program) -> Program:
    """`if(c, a, b)` as `b + (a - b)*if(c, 1, 0)`, so that a step has one name however it prints."""
    if not is_call(node, standard.choose) or is_indicator(node):
        return node
    condition, then, otherwise = node.args
    return add(otherwise, multiply(subtract(then, otherwise), indicator(condition)))
