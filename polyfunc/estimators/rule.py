"""What every classifier offers once it has a rule, however it came by it."""

import math
import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted
lazy import sympy

from polyfunc.classify import version_1
from polyfunc.classify.examples import Examples, importance
from polyfunc.classify.result import FittedRule, listed_constants, rule_constants
from polyfunc.classify.rule import UNDEFINED, Rule
from polyfunc.classify.writing import odds_text, rule_sympy, rule_text
from polyfunc.data.cells import first_few
from polyfunc.data.copies import pooled
from polyfunc.data.training import checked_weights, target_column, training_sample
from polyfunc.estimators.base import index_of
from polyfunc.estimators.explanations import ExplainedModel
from polyfunc.estimators.labels import encode_labels
from polyfunc.estimators.summary import (
    coefficient_table,
    missing_value_rules,
    significance_lines,
    terms_section,
)
from polyfunc.explain.domain import undefined_because
from polyfunc.explain.notation import decimal
from polyfunc.explain.text import Text
from polyfunc.export.scorecard import scorecard
from polyfunc.export.subject import Subject, wants_probability
from polyfunc.export.terms import BASELINE, contributions_to_score
from polyfunc.fitting.evaluation import evaluate_all
from polyfunc.language.program import Program, Sum, columns_of


class RuleModel(ClassifierMixin, ExplainedModel):
    """Its fitted state is plain data, and holds no training rows.

    Attributes:
        costs_: `costs_[i, j]` is the cost of answering class `j` for a row of class `i`.
    """

    fitted_: FittedRule
    classes_: np.ndarray
    costs_: np.ndarray

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fitted_")

    @property
    def rule_(self) -> Rule:
        """The programs that predict and are printed."""
        return self._fitted().rule

    @rule_.setter
    def rule_(self, rule: Rule) -> None:
        """Nothing that was measured of the former rule holds for this one."""
        errors = (math.nan,) * len(listed_constants(rule))
        self.fitted_ = FittedRule(rule, self.confusion_, errors)

    @property
    def confusion_(self) -> np.ndarray:
        """The training rows' weight, by true class (rows) and answer (columns)."""
        return self._fitted().confusion

    @property
    def complexity_(self) -> int:
        """The rule's elementary operations: arithmetic, comparisons and selections."""
        return self.rule_.complexity

    @property
    def coefficients_(self) -> pd.DataFrame:
        """Each fitted constant's `value`, `std_error`, `t`, `p`, `ci_low` and `ci_high` (95%)."""
        return self._fitted().table()

    @property
    def training_accuracy_(self) -> float:
        return self._fitted().accuracy

    def _fitted(self) -> FittedRule:
        if not hasattr(self, "fitted_"):  # check_is_fitted costs more than predicting one row
            check_is_fitted(self)
        return self.fitted_

    def predict(self, X: Any) -> np.ndarray:
        """The rule's answers. A row on which it is undefined gets None, with one warning."""
        answers = self._answers(self._columns(X))
        if (answers == UNDEFINED).any():
            return np.array([*self.classes_.tolist(), None])[answers]
        return self.classes_[answers]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the answers that are right. A row with none counts as wrong."""
        answers = self._answers(self._columns(X))
        truth = pd.Index(self.classes_).get_indexer(target_column(y, len(answers)))
        is_right = (answers == truth) & (answers != UNDEFINED)
        return float(np.average(is_right, weights=checked_weights(sample_weight, len(answers))))

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class. Class weights and costs move the answers, not these."""
        return self._probabilities(self._columns(X))

    def decision_function(self, X: Any) -> np.ndarray:
        """Log-odds under the class weights.

        For two classes, those of the second. Otherwise a column for each, up to a constant.
        """
        columns = self._columns(X)
        if self.rule_.is_version_1:
            logs = version_1.weighted_logs(
                self.rule_, columns, self._answers(columns), self._shares
            )
        else:
            logs = self._logs(columns) + np.log(importance(self.costs_))[:, None]
        return logs[1] - logs[0] if len(logs) == 2 else logs.T

    def contributions(self, X: Any) -> pd.DataFrame:
        """Each row's reasons: a `baseline`, and what each term adds to the log-odds.

        A term at its training mean adds nothing. With more than two classes, the columns are
        grouped by class, and each group adds up to that class's score.
        """
        columns, subject = self._columns(X), self._subject()
        undefined = np.where(self._answers(columns) == UNDEFINED, np.nan, 0.0)
        tables = {
            score.label: contributions_to_score(score, columns, index_of(X)).add(undefined, axis=0)
            for score in subject.scores
        }
        if not tables:
            logs = self._logs(columns)
            return pd.DataFrame({BASELINE: logs[-1] - logs[0]}, index_of(X))
        if len(self.classes_) == 2:
            return next(iter(tables.values()))
        return pd.concat(tables, axis=1, names=["class", "term"])

    def scorecard(self, points_to_double: float = 20) -> pd.DataFrame:
        """The rule as whole points: the `baseline`, and those of each `term` by `when` it applies.

        A total of 0 is even odds, and each `points_to_double` more double the odds. Between the
        listed values of a number, interpolate.
        """
        return scorecard(self._subject(), self.ranges_, points_to_double)

    def _columns(self, X: Any) -> np.ndarray:
        return self._read_columns(X, columns_of(Sum(tuple(self._checks()))))

    def _checks(self) -> list[Program]:
        return self._subject().checks(self.rule_)

    def _probabilities(self, columns: np.ndarray) -> np.ndarray:
        if self.rule_.is_version_1:
            answers = self._answers(columns)
            return version_1.probabilities(self.rule_, columns, answers, self._shares, self.costs_)
        return np.exp(self._logs(columns)).T

    def to_text(self, *, output: str = "prediction") -> str:
        """The rule as plain text, with every digit that `predict` uses.

        With `output="probability"`, the log-odds that `predict_proba` follows.
        """
        if wants_probability(output):
            return odds_text(self._subject().probable_rule, self._labels)
        return rule_text(self.rule_, self._labels, by_terms=any(self.fitted_.effects))

    def to_sympy(self) -> sympy.Expr:
        """The rule as a piecewise sympy expression, whose value is an index into `classes_`."""
        check_is_fitted(self)
        return rule_sympy(self.rule_)

    def summary(self) -> str:
        """The rule, how well it does, its terms, and how it gives probabilities."""
        subject = self._subject()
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
        sections = [f"{target} = {self.to_text()}", *self._on_probabilities(), "\n".join(facts)]
        sections.append(f"Training rows:\n{table}")
        if terms := terms_section(subject):
            sections += terms
        elif names := rule_constants(self.rule_):
            template = rule_text(self.rule_, self._labels, {id(n): name for name, n in names})
            sections += [f"{target} = {template}", coefficient_table(self.coefficients_)]
        return "\n\n".join(sections + missing_value_rules(subject))

    def _on_probabilities(self) -> list[str]:
        """Where the printed scores are the log-odds, a sentence says so."""
        rule = self.rule_
        printed = rule.branches[: len(rule.programs)]
        if rule.is_version_1 or len(rule.branches) < 2:
            return []
        if not rule.is_cascade and all(branch.log_odds == branch.score for branch in printed):
            return ["Each class's probability is in proportion to exp(its score)."]
        if len(printed) == 1 and len(rule.branches) == 2 and printed[0].slope == 1:
            name, level = Text().label(self._labels[printed[0].outcome]), printed[0].intercept
            sign = "-" if level < 0 else "+"
            return [f"log-odds of {name} = that sum {sign} {decimal(abs(level))}"]
        return [odds_text(rule, self._labels)]

    def _subject(self) -> Subject:
        rule = self.rule_
        return Subject(
            self.target_name_,
            rule,
            self.schema_,
            hasattr(self, "feature_names_in_"),
            getattr(self, "structure_", None),
            self.classes_.tolist(),
            self.fitted_.effects,
        )

    @property
    def _shares(self) -> np.ndarray:
        """Each class's weight in training."""
        return self.confusion_.sum(axis=1) * importance(self.costs_)

    def _remarks(self) -> list[str]:
        return [*self._facts(), *self._unanswered(), *significance_lines(self)]

    def _unanswered(self) -> list[str]:
        """A line on the classes that no training row is given."""
        is_unused = (self.confusion_.sum(axis=0) == 0) & (self.confusion_.sum(axis=1) > 0)
        if not is_unused.any():
            return []
        if not self.rule_.programs:
            return ["No rule was found: nothing in the inputs tells the classes apart."]
        names = first_few([Text().label(self._labels[k]) for k in np.flatnonzero(is_unused)], 6)
        return [
            f"The rule never fires for {names}: on no training row is that the best answer."
            " Its probabilities still rank the rows. class_weight or costs would make it fire."
        ]

    def _facts(self) -> list[str]:
        """Lines of the summary on how the rule was found."""
        return []

    def _cost_matrix(self, counts: np.ndarray) -> np.ndarray:
        return 1 - np.eye(len(counts))

    @property
    def _labels(self) -> list[str]:
        return [str(label) for label in self.classes_.tolist()]

    def _learn_classes(self, y: Any, rows: int, sample_weight: Any) -> np.ndarray:
        """Learn the classes and their costs. Return each row's."""
        for name in ("fitted_", "significance_"):
            self.__dict__.pop(name, None)
        self.classes_, labels = encode_labels(y, rows)
        self.costs_ = self._cost_matrix(np.bincount(labels, checked_weights(sample_weight, rows)))
        return labels

    def _logs(self, columns: np.ndarray) -> np.ndarray:
        """The logarithm of each class's probability, or NaN where the rule is undefined."""
        logs = self.rule_.log_probabilities(columns, len(self.classes_))
        return np.where(self._is_defined(columns), np.maximum(logs, -1e300), np.nan)

    def _answers(self, columns: np.ndarray) -> np.ndarray:
        """Each row's class, or `UNDEFINED`."""
        answers = self.rule_.decide(columns)
        instead = self._shares.argmax() if self.rule_.is_version_1 else UNDEFINED
        return np.where(self._is_defined(columns, answers != UNDEFINED), answers, instead)

    def _is_defined(self, columns: np.ndarray, is_decided: np.ndarray | None = None) -> np.ndarray:
        """Whether the rule has a value on each row. It warns if not."""
        checks = self._checks()
        is_finite = np.isfinite(evaluate_all(checks, columns))
        is_plain = is_decided is not None and not getattr(self, "structure_", None)
        is_defined = is_decided if is_decided is not None and is_plain else is_finite.all(axis=0)
        if not is_defined.all():
            row = int(is_defined.argmin())
            commonest = f"the class {self._labels[self._shares.argmax()]!r}"
            warnings.warn(
                f"The rule is undefined on {(~is_defined).sum()} of {len(is_defined)} rows, which"
                f" get {commonest if self.rule_.is_version_1 else 'no class'}. On row {row},"
                f" {undefined_because(checks[is_finite[:, row].argmin()], columns, row)}.",
                RuntimeWarning,
                stacklevel=4,
            )
        return is_defined


def distinct_rows(examples: Examples) -> Examples:
    """The rows with weight, in an order that depends only on their contents."""
    sample = pooled(training_sample(examples.columns, examples.labels * 1.0, examples.counts))
    return Examples(sample.columns, sample.target.astype(int), sample.weights**2, examples.costs)
