"""What every classifier offers once it has a rule, however it came by it."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted
lazy import sympy

from polyfunc.classify.examples import Examples, importance
from polyfunc.classify.rule import UNDEFINED, Rule
from polyfunc.classify.uncertainty import constants_table, rule_constants, standard_errors
from polyfunc.classify.writing import rule_sympy, rule_text
from polyfunc.data.copies import pooled
from polyfunc.data.training import checked_weights, training_sample
from polyfunc.estimators.explanations import ExplainedModel
from polyfunc.estimators.labels import encode_labels
from polyfunc.estimators.summary import coefficient_table, missing_value_rules, significance_lines
from polyfunc.explain.domain import undefined_because
from polyfunc.explain.text import Text
from polyfunc.export.subject import Subject
from polyfunc.fitting.evaluation import evaluate

_LEAD = 1e-6


class RuleModel(ClassifierMixin, ExplainedModel):
    """Its fitted state is plain data, and holds no training rows.

    Attributes:
        costs_: `costs_[i, j]` is the cost of answering class `j` for a row of class `i`.
        confusion_: The training rows' weight, by true class (rows) and answer (columns).
    """

    rule_: Rule
    classes_: np.ndarray
    costs_: np.ndarray
    confusion_: np.ndarray
    std_errors_: tuple[float, ...]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "rule_")

    @property
    def complexity_(self) -> int:
        """The rule's elementary operations: arithmetic, comparisons and selections."""
        check_is_fitted(self)
        return self.rule_.complexity

    @property
    def coefficients_(self) -> pd.DataFrame:
        """Each fitted constant's `value`, `std_error`, `t`, `p`, `ci_low` and `ci_high` (95%)."""
        check_is_fitted(self)
        return constants_table(self.rule_, self.std_errors_)

    @property
    def training_accuracy_(self) -> float:
        check_is_fitted(self)
        return float(self.confusion_.trace() / self.confusion_.sum())

    def predict(self, X: Any) -> np.ndarray:
        """The rule's answers. Outside its domain: the commonest class, with one warning."""
        answers, _ = self._answer(self._columns(X))
        return self.classes_[answers]

    def decision_function(self, X: Any) -> np.ndarray:
        """Log-odds under the class weights, which always side with `predict`.

        For two classes, those of the second. Otherwise a column for each, up to a constant.
        """
        logs = _siding_with(*self._answer(self._columns(X), with_odds=True))
        return logs[1] - logs[0] if len(logs) == 2 else logs.T

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class. Class weights and costs move the answers, not these."""
        return self._probabilities(self._columns(X))

    def _columns(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._read_columns(X, self.rule_.columns)

    def _probabilities(self, columns: np.ndarray) -> np.ndarray:
        answers, logs = self._answer(columns, with_odds=True)
        mistakes = self.costs_[~np.eye(len(logs), dtype=bool)]
        if len(np.unique(mistakes)) < 2:
            return softmax(_siding_with(answers, logs), axis=0).T
        return softmax(logs - np.log(importance(self.costs_))[:, None], axis=0).T

    def to_text(self) -> str:
        """The rule as plain text, with every digit that `predict` uses."""
        check_is_fitted(self)
        return rule_text(self.rule_, self._labels)

    def to_sympy(self) -> sympy.Expr:
        """The rule as a piecewise sympy expression, whose value is an index into `classes_`."""
        check_is_fitted(self)
        return rule_sympy(self.rule_)

    def summary(self) -> str:
        """The rule, its accuracy, its confusion matrix, and its constants."""
        check_is_fitted(self)
        target = Text().name(self.target_name_)
        facts = [
            f"Complexity: {self.complexity_} elementary operations",
            f"Training accuracy: {self.training_accuracy_:.3f}",
            *self._remarks(),
        ]
        confusion = pd.DataFrame(self.confusion_, self._labels, self._labels)
        table = confusion.rename_axis(index="true", columns="predicted").to_string(
            float_format="{:.8g}".format
        )
        sections = [f"{target} = {self.to_text()}", "\n".join(facts), f"Training rows:\n{table}"]
        if names := rule_constants(self.rule_):
            template = rule_text(self.rule_, self._labels, {id(n): name for name, n in names})
            sections += [f"{target} = {template}", coefficient_table(self.coefficients_)]
        sections += missing_value_rules(self._subject())
        return "\n\n".join(sections)

    def _subject(self) -> Subject:
        check_is_fitted(self)
        return Subject(
            self.target_name_,
            self.rule_,
            self.schema_,
            hasattr(self, "feature_names_in_"),
            classes=self.classes_.tolist(),
            fallback=int(self._shares.argmax()),
        )

    @property
    def _shares(self) -> np.ndarray:
        """Each class's weight in training. The heaviest is the answer where the rule has none."""
        return self.confusion_.sum(axis=1) * importance(self.costs_)

    def _remarks(self) -> list[str]:
        return [*self._facts(), *significance_lines(self)]

    def _facts(self) -> list[str]:
        """Lines of the summary on how the rule was found."""
        return []

    def _cost_matrix(self, counts: np.ndarray) -> np.ndarray:
        return 1 - np.eye(len(counts))

    @property
    def _labels(self) -> list[str]:
        return [str(label) for label in self.classes_.tolist()]

    def _encode(self, X: Any, y: Any, sample_weight: Any) -> Examples:
        """Learn the columns, classes and costs. Return every row, in the user's order."""
        for name in ("rule_", "significance_"):
            self.__dict__.pop(name, None)
        columns = self._learn_columns(X, y)
        self.classes_, labels = encode_labels(y, columns.shape[1])
        weights = checked_weights(sample_weight, len(labels))
        self.costs_ = self._cost_matrix(np.bincount(labels, weights))
        return Examples(columns, labels, weights, self.costs_)

    def _adopt(self, rule: Rule, rows: Examples, with_errors: bool = True) -> None:
        classes = len(self.classes_)
        answers = rule.decide(rows.columns)
        answers[answers == UNDEFINED] = rows.totals.argmax()
        cells = np.bincount(rows.labels * classes + answers, rows.counts, classes**2)
        self.confusion_ = cells.reshape(classes, classes)
        unknown = (float("nan"),) * len(rule_constants(rule))
        self.std_errors_ = standard_errors(rule, rows) if with_errors else unknown
        self.rule_ = rule

    def _answer(
        self, columns: np.ndarray, with_odds: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's class and, if asked for, each class's weighted log-probabilities."""
        rule = self.rule_
        answers = rule.decide(columns)
        undefined = np.flatnonzero(answers == UNDEFINED)
        shares = self._shares
        if len(undefined):
            row = columns.take(undefined[:1], axis=1)
            scores = (branch.score for branch in rule.branches)
            failed = next(s for s in scores if not np.isfinite(evaluate(s, row)))
            warnings.warn(
                f"The rule is undefined on {len(undefined)} of {len(answers)} rows, which get the"
                f" class {self._labels[shares.argmax()]!r}."
                f" On row {undefined[0]}, {undefined_because(failed, row, 0)}.",
                RuntimeWarning,
                stacklevel=3,
            )
            answers[undefined] = shares.argmax()
        if not with_odds:
            return answers, np.empty(0)
        logs = rule.log_probabilities(columns, len(shares))
        logs[:, undefined] = np.log(np.maximum(shares / shares.sum(), 1e-300))[:, None]
        return answers, np.maximum(logs, -1e300)


def distinct_rows(examples: Examples) -> Examples:
    """The rows with weight, in an order that depends only on their contents."""
    sample = pooled(training_sample(examples.columns, examples.labels * 1.0, examples.counts))
    return Examples(sample.columns, sample.target.astype(int), sample.weights**2, examples.costs)


def _siding_with(answers: np.ndarray, logs: np.ndarray) -> np.ndarray:
    """Where the answer is not the likeliest class, make it just so.

    The threshold with the fewest errors is near even odds, but not at them.
    """
    rows = np.arange(len(answers))
    best = logs.max(axis=0)
    behind = rows[logs.argmax(axis=0) != answers]
    deficit = best[behind] - logs[answers[behind], behind]
    logs[answers[behind], behind] = best[behind] + _LEAD / (1 + np.log1p(deficit))
    return logs
