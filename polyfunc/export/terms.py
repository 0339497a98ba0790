"""A model's terms as tables: what each does, what it adds to a row, and its points."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from polyfunc.explain.terms import INVERSES
from polyfunc.explain.text import Text
from polyfunc.export.subject import Score, Subject
from polyfunc.fitting.evaluation import evaluate, evaluate_all
from polyfunc.language.program import ZERO, Program

BASELINE = "baseline"

_LARGEST_ODDS = 700.0  # as a logarithm


def name_of(term: Program) -> str:
    return Text().write(term)


def terms_table(subject: Subject) -> pd.DataFrame:
    """By class, where there are several scores, and then with the most important first."""
    rows, names = [], []
    for score in subject.scores:
        for term, effect in score.ranked():
            odds = math.exp(min(effect.change, _LARGEST_ODDS))
            rows.append((score.label, effect.importance, effect.change, odds, effect.p))
            names.append(name_of(term))
    columns = ["class", "importance", "effect", "odds_ratio", "p"]
    table = pd.DataFrame(rows, pd.Index(names, name="term", dtype=object), columns)
    unneeded = ["class"] * (len(subject.classes) < 3) + ["odds_ratio"] * (not subject.classes)
    return table.drop(columns=unneeded)


def contributions_to_score(
    score: Score, columns: np.ndarray, index: pd.Index | None
) -> pd.DataFrame:
    """Columns that add up to the score, on the scale of its link."""
    ranked = score.ranked()
    means = np.array([effect.mean for _, effect in ranked])
    terms = [term for term, _ in ranked]
    values = score.slope * evaluate_all(terms, columns) - means[:, None]
    constant = score.slope * evaluate(score.form.constant or ZERO, columns) + score.intercept
    names = list(_distinct([BASELINE, *map(name_of, terms)]))
    return pd.DataFrame(np.vstack([constant + means.sum(), values]).T, index, names)


def contributions_to_value(
    score: Score, columns: np.ndarray, index: pd.Index | None
) -> pd.DataFrame:
    """Columns that add up to the prediction. Through a link, the terms share out its change."""
    table = contributions_to_score(score, columns, index)
    if score.form.link == "identity":
        return table
    inverse, parts = INVERSES[score.form.link], table.to_numpy(copy=True)
    with np.errstate(all="ignore"):
        start, change = parts[:, 0].copy(), parts[:, 1:].sum(axis=1)
        step = np.where(np.abs(change) < 1e-8, 1e-8, change)
        parts[:, 1:] *= ((inverse(start + step) - inverse(start)) / step)[:, None]
        parts[:, 0] = inverse(start)
    return pd.DataFrame(parts, table.index, table.columns)


def _distinct(names: list[str]) -> Iterator[str]:
    for place, name in enumerate(names):
        yield f"({name})" if name in names[:place] else name
