"""The exports, plots and report that regressors and classifiers share."""

from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
lazy from matplotlib.figure import Figure, FigureBase

from polyfunc.estimators.base import TableModel
from polyfunc.explain.latex import Latex
from polyfunc.export import tables
from polyfunc.export.python import to_python
from polyfunc.export.sql import to_sql
from polyfunc.export.subject import Subject
from polyfunc.export.terms import terms_table
from polyfunc.export.words import to_words
from polyfunc.report.equation import equation_html, equation_latex, formula_latex
lazy from polyfunc.report.page import page
lazy from polyfunc.report.plots import plot


class ExplainedModel(TableModel):
    """Everything here derives from the programs that `predict` runs."""

    def _subject(self) -> Subject:
        raise NotImplementedError

    def _parts(self) -> list[ExplainedModel]:
        """The model of each target, or none before a fit."""
        is_fitted = self.__sklearn_is_fitted__()
        return list(self.__dict__.get("models_", {None: self} if is_fitted else {}).values())

    @property
    def terms_(self) -> pd.DataFrame:
        """Each term's `importance`, `effect` and `p` and, in a rule, its `odds_ratio`."""
        return terms_table(self._subject())

    def to_words(self) -> str:
        """An account in English of what drives the target, and of what becomes of gaps."""
        return to_words(self._subject())

    def to_python(self, *, output: str = "prediction") -> str:
        """The source of a function `predict(X)`, which needs only NumPy.

        With `output="probability"`, a classifier's returns what `predict_proba` does.
        A primitive of your own that cannot be written out becomes a further argument.
        """
        return to_python(self._subject(), output)

    def to_sql(
        self, table: str = "data", *, dialect: str = "sqlite", output: str = "prediction"
    ) -> str:
        """An SQL expression over the table's columns, for "sqlite", "duckdb" or "postgresql".

        With `output="probability"` it gives that of the second of two classes or, for more, a list
        of columns with one for each. A formula that reads earlier rows is instead a query of
        `table`, which gives each row's group, time and `prediction`.
        """
        return to_sql(self._subject(), table, dialect, output)

    def to_latex(self, what: str = "formula") -> str:
        """The "formula" for math mode, or a `tabular` of the "coefficients" or of the "front"."""
        subject, latex = self._subject(), Latex()
        if what == "formula":
            return formula_latex(subject)
        if what == "coefficients":
            return tables.latex_table(tables.coefficients_table(self, latex))
        if what == "front":
            return tables.latex_table(tables.front_table(self, latex, latex.write))
        raise ValueError(f"what must be 'formula', 'coefficients' or 'front', not {what!r}.")

    def plot(
        self, kind: str = "fit", X: Any = None, y: Any = None, figure: FigureBase | None = None
    ) -> Figure:
        """Draw a plot on a new matplotlib figure, which pyplot does not know of, or on yours.

        Parameters
        ----------
        kind : str, default="fit"
            "fit": a formula with its band, or a rule's scores with its threshold.
            "residuals": a regressor's errors. "effects": the answer as each input varies alone.
            "front": accuracy against size. "derivation": the steps that led to the formula.
            "terms": each term alone. "roc" and "calibration": a rule's, on these or held-out rows.
            "null": the errors of a `permutation_test`.
        X, y : optional
            The rows to show, which the first three kinds and "terms" need: a model keeps none.
        """
        return plot(self, self._subject(), kind, X, y, figure)

    def report(self, path: str | PathLike[str], X: Any, y: Any) -> None:
        """Write one self-contained HTML page on the model, with plots of these rows."""
        parts = self._parts() or [self]
        subjects = [(part, part._subject()) for part in parts]
        Path(path).write_text(page(subjects, X, y), encoding="utf-8")

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook, a fitted model shows as typeset mathematics."""
        subjects = [part._subject() for part in self._parts()]
        if not subjects:
            return super()._repr_mimebundle_(**options)
        return {
            "text/plain": repr(self),
            "text/html": "\n".join(map(equation_html, subjects)),
            "text/latex": "\n\n".join(rf"$\displaystyle {equation_latex(s)}$" for s in subjects),
        }
