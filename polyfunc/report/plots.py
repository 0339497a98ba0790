"""Which plots a model has, and how to draw one by its name."""

from collections.abc import Callable
from typing import Any

from matplotlib.figure import Figure, FigureBase

from polyfunc.classify.rule import Rule
from polyfunc.export.subject import Subject
from polyfunc.report import chances, curves, scores, search, terms
from polyfunc.report.canvas import Picture
from polyfunc.report.rows import Rows, variables

_OF_FORMULAS = {
    "fit": curves.fit,
    "residuals": curves.residuals,
    "effects": curves.effects,
    "terms": terms.terms,
}
_OF_RULES = {"fit": scores.fit, "effects": scores.effects, "terms": terms.terms}
_OF_CHANCES = {"roc": chances.roc, "calibration": chances.calibration}
_OF_SEARCHES = {"front": search.front, "derivation": search.derivation, "null": search.null}


def obstacle(model: Any, subject: Subject, kind: str) -> str | None:
    """Why a model has no plot of this kind."""
    kinds = [*_OF_FORMULAS, *_OF_CHANCES, *_OF_SEARCHES]
    if kind not in kinds:
        return f"The kinds are {', '.join(map(repr, kinds))}."
    if kind == "residuals" and isinstance(subject.answer, Rule):
        return "Only a regressor has residuals."
    if kind == "fit" and not subject.programs:
        return "The rule always gives the same answer."
    if kind == "effects" and not variables(subject.programs):
        return "The model has no input that can be varied alone."
    if kind == "terms" and not any(score.form.terms for score in subject.scores):
        return "The model has no terms."
    if kind in _OF_CHANCES and not subject.classes:
        return "Only a classifier has probabilities."
    if kind == "front" and not hasattr(model, "front_"):
        return "Only SymbolicRegressor and SymbolicClassifier keep a front."
    if kind == "derivation" and not hasattr(model, "result_"):
        return "Only SymbolicRegressor keeps its derivation."
    if kind == "null" and not hasattr(model, "significance_"):
        return "Run permutation_test(model, X, y) first."
    return None


def draw(model: Any, kind: str, rows: Rows | None, figure: FigureBase | None = None) -> Figure:
    figure = figure or Picture(layout="constrained")
    if kind in _OF_SEARCHES:
        _OF_SEARCHES[kind](figure, model)
    elif kind in _OF_CHANCES:
        _OF_CHANCES[kind](figure, model, rows)
    elif rows is None:
        raise ValueError(f"A model keeps no rows, so give them: plot({kind!r}, X, y).")
    else:
        is_rule = isinstance(rows.subject.answer, Rule)
        drawing: Callable[..., None] = (_OF_RULES if is_rule else _OF_FORMULAS)[kind]
        drawing(figure, model, rows)
    return figure.figure  # type: ignore[return-value]


def plot(
    model: Any, subject: Subject, kind: str, X: Any, y: Any, figure: FigureBase | None
) -> Figure:
    if reason := obstacle(model, subject, kind):
        raise ValueError(f"There is no plot {kind!r}. {reason}")
    has_rows = kind not in _OF_SEARCHES and X is not None and y is not None
    return draw(model, kind, Rows.read(model, subject, X, y) if has_rows else None, figure)
