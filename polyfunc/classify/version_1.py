"""The probabilities of a rule from a file of format version 1, which it keeps.

Its log-odds were fitted under its class weights, and were adjusted to agree with its answers.
"""

import numpy as np
from scipy.special import softmax

from polyfunc.classify.examples import importance
from polyfunc.classify.rule import UNDEFINED, Rule

_LEAD = 1e-6


def weighted_logs(
    rule: Rule, columns: np.ndarray, answers: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """A row for each class. Where the answer is not the likeliest, it is made just so."""
    logs, rows = _logs(rule, columns, shares), np.arange(len(answers))
    best = logs.max(axis=0)
    behind = rows[logs.argmax(axis=0) != answers]
    deficit = best[behind] - logs[answers[behind], behind]
    logs[answers[behind], behind] = best[behind] + _LEAD / (1 + np.log1p(deficit))
    return logs


def probabilities(
    rule: Rule, columns: np.ndarray, answers: np.ndarray, shares: np.ndarray, costs: np.ndarray
) -> np.ndarray:
    if len(np.unique(costs[~np.eye(len(costs), dtype=bool)])) < 2:
        return softmax(weighted_logs(rule, columns, answers, shares), axis=0).T
    return softmax(_logs(rule, columns, shares) - np.log(importance(costs))[:, None], axis=0).T


def _logs(rule: Rule, columns: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Where the rule is undefined, those of the classes' shares in training."""
    logs = rule.log_probabilities(columns, len(shares))
    undefined = rule.decide(columns) == UNDEFINED
    logs[:, undefined] = np.log(np.maximum(shares / shares.sum(), 1e-300))[:, None]
    return np.maximum(logs, -1e300)
