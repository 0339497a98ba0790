"""What a classifier's fit found. It keeps no rows."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from polyfunc.classify.examples import Examples
from polyfunc.classify.metrics import Performance
from polyfunc.classify.rule import UNDEFINED, Rule
from polyfunc.inference.effects import Effect
from polyfunc.inference.estimate import CONFIDENCE
from polyfunc.language.program import Lookup, Parameter, Sum, Threshold
from polyfunc.stats.constants import constant_names


def rule_constants(rule: Rule) -> list[tuple[str, Parameter | Lookup | Threshold]]:
    return constant_names(Sum(tuple(rule.programs)))


def listed_constants(rule: Rule) -> list[tuple[str, float]]:
    """The same by value, with each level of a table apart."""
    listed: list[tuple[str, float]] = []
    for name, node in rule_constants(rule):
        if isinstance(node, Lookup):
            listed += [(f"{name}[{label}]", value) for label, value in node.table.items()]
        else:
            listed.append((name, node.value))
    return listed


@dataclass(frozen=True, eq=False)
class FittedRule:
    """A rule, and what its training rows say of it.

    Attributes:
        confusion: Their weight, by true class (rows) and answer (columns).
        errors: The standard error of each of its `listed_constants`, or NaN.
        effects: For each branch that is printed, those of its terms, in log-odds.
        is_cut_off: Whether `max_size` kept out terms that the rows support.
    """

    rule: Rule
    confusion: np.ndarray
    errors: tuple[float, ...]
    effects: tuple[tuple[Effect, ...], ...] = ()
    log_loss: float = math.nan
    held_out: Performance = Performance()  # noqa: RUF009
    is_cut_off: bool = False

    @classmethod
    def of(cls, rule: Rule, rows: Examples) -> FittedRule:
        """With no standard errors."""
        count, answers = len(rows.costs), rule.decide(rows.columns)
        answers[answers == UNDEFINED] = rows.totals.argmax()
        cells = np.bincount(rows.labels * count + answers, rows.counts, count**2)
        logs = rule.log_probabilities(rows.columns, count)[rows.labels, np.arange(len(rows))]
        errors = (math.nan,) * len(listed_constants(rule))
        return cls(
            rule, cells.reshape(count, count), errors, (), -float(np.mean(logs * rows.weights))
        )

    @property
    def size(self) -> int:
        return self.rule.complexity

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.confusion.sum())

    def table(self) -> pd.DataFrame:
        named = listed_constants(self.rule)
        values, spread = np.array([value for _, value in named]), np.array(self.errors)
        t, margins = values / spread, special.ndtri((1 + CONFIDENCE) / 2) * spread
        columns = {"value": values, "std_error": spread, "t": t, "p": 2 * special.ndtr(-np.abs(t))}
        columns |= {"ci_low": values - margins, "ci_high": values + margins}
        table = pd.DataFrame(columns, [name for name, _ in named], dtype=float)
        return table[~table.index.duplicated()]
