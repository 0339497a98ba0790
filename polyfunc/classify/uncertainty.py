"""Standard errors of a rule's constants, from the information in its logistic likelihood."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from polyfunc.classify.examples import Examples
from polyfunc.classify.rule import Branch, Rule
from polyfunc.fitting.evaluation import evaluate, jacobian
from polyfunc.inference.estimate import CONFIDENCE
from polyfunc.language.program import Lookup, Parameter, Sum, Threshold
from polyfunc.stats.constants import constant_names
from polyfunc.stats.linearization import invert

_MOST_CELLS = 1_000_000  # of the Jacobian; a longer table is sampled


def rule_constants(rule: Rule) -> list[tuple[str, Parameter | Lookup | Threshold]]:
    return constant_names(Sum(tuple(rule.programs)))


def standard_errors(rule: Rule, rows: Examples) -> tuple[float, ...]:
    """One for each of `rule_constants`. A threshold on a single column inside a test has NaN."""
    copies = 1 if rule.is_cascade else len(rule.branches)
    some = rows.at_most(max(_MOST_CELLS // (copies * (len(rule_constants(rule)) + 20)), 300))
    with np.errstate(all="ignore"):
        errors = list((_of_cascade if rule.is_cascade else _of_contest)(rule, some))
    return tuple(error * (len(some) / len(rows)) ** 0.5 for error in errors)


def constants_table(rule: Rule, errors: tuple[float, ...]) -> pd.DataFrame:
    named = rule_constants(rule)
    values, spread = np.array([node.value for _, node in named]), np.array(errors)
    t, margins = values / spread, special.ndtri((1 + CONFIDENCE) / 2) * spread
    columns = {"value": values, "std_error": spread, "t": t, "p": 2 * special.ndtr(-np.abs(t))}
    columns |= {"ci_low": values - margins, "ci_high": values + margins}
    table = pd.DataFrame(columns, [name for name, _ in named], dtype=float)
    return table[~table.index.duplicated()]


def _errors(slopes: np.ndarray) -> list[float]:
    root, blind = invert(np.nan_to_num(slopes, posinf=0, neginf=0))
    is_determined = root.any(axis=1) & ~blind.any(axis=1)
    return np.where(is_determined, np.linalg.norm(root, axis=1), np.nan).tolist()


def _spread_over(branch: Branch, errors: Iterator[float]) -> Iterator[float]:
    for _, node in constant_names(branch.score):
        yield next(errors) if isinstance(node, Parameter) else np.nan


def _of_cascade(rule: Rule, rows: Examples) -> Iterator[float]:
    """Each test is `slope*(score - threshold)` in log-odds, on the classes that remain."""
    for branch in rule.branches[: len(rule.programs)]:
        assert branch.test is not None
        score = evaluate(branch.score, rows.columns)
        odds = branch.slope * score + branch.intercept
        weights = np.sqrt(rows.weights * special.expit(odds) * special.expit(-odds))
        inner = jacobian(branch.score, rows.columns, branch.slope * weights)
        errors = iter(_errors(np.vstack([inner, -branch.slope * weights, odds * weights])))
        yield from _spread_over(branch, errors)
        if branch.has_cut:
            yield next(errors)
        rows = rows.take(np.flatnonzero(rows.labels != branch.outcome))


def _of_contest(rule: Rule, rows: Examples) -> Iterator[float]:
    odds = rule.log_odds(rows.columns)
    shares = special.softmax(odds, axis=0)
    blocks = []
    for k, branch in enumerate(rule.branches):
        relative = (np.arange(len(odds)) == k)[:, None] - shares[k]
        own = jacobian(branch.score, rows.columns, np.full(len(rows), branch.slope))
        blocks.append(own[:, None] * relative)
    blocks.append((odds - (shares * odds).sum(axis=0))[None])
    slopes = np.concatenate(blocks) * np.sqrt(rows.weights * shares)
    errors = iter(_errors(slopes.reshape(len(slopes), -1)))
    for branch in rule.branches:
        yield from _spread_over(branch, errors)
