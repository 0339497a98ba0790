"""Targets that span decades, whose errors are often a share of the value.

Plain least squares then hears only the few largest rows, and fits their noise.
"""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from polyfunc.estimators import robust
from polyfunc.estimators.robust import Outcome
from polyfunc.estimators.tasks import SearchTask, Session, Task
from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.language.program import Program
from polyfunc.stats.estimate import Estimate, reestimate
from polyfunc.stats.outliers import leverages
from polyfunc.stats.stepwise import stepwise

_STAGES = (0.0, 0.25, 0.6)  # shares of the budget at which the weights are renewed
_FEWEST_ROWS = 6
_FEW_VOICES, _SPAN = 40, 10.0  # with more, or less, plain least squares is not misled
_WIDE_SCATTER = 0.25
_FEWEST_VOICES, _VAST_SPAN = 10, 30.0
_DECISIVE = 5.0  # nats
_FAR_WORSE, _SLIGHT = 2.0, 0.01  # a ratio of losses, and a share of the spread
_REWEIGHTINGS = 8


def solve(task: Task, sample: Sample, session: Session, loss: str) -> Outcome:
    """Solve the task with relative errors if the loss asks for them, or if a pilot shows them."""
    if loss == "relative" and not _has_one_sign(sample.target):
        raise ValueError('loss="relative" needs a target that is all above zero, or all below.')
    is_open = loss == "auto" and isinstance(task, SearchTask)
    is_open = is_open and _is_top_heavy(sample, _FEW_VOICES, _SPAN)
    if loss != "relative" and not is_open:
        return robust.solve(task, sample, session, loss)
    with np.errstate(all="ignore"):
        sizes = sample.target
        for start, end in pairwise(_STAGES):
            stage = session.stage(start, end)
            found = robust.solve(task, in_proportion(sample, sizes), stage, "squared")
            session.checkpoint.candidates += [finalist.candidate for finalist in found.front]
            sizes = _sizes(found.program, sample)
            is_exact = found.candidate.is_exact
            if is_open and (is_exact or not _is_borne_out(found.program, task, sample, sizes)):
                return robust.solve(task, sample, session.after(end), loss)
        found = robust.solve(task, in_proportion(sample, sizes), session.after(end), "auto")
        return found._replace(sizes=sizes)


def in_proportion(sample: Sample, sizes: np.ndarray) -> Sample:
    """The rows such that a fit near `sizes` has the errors that it would have in `log(target)`."""
    return replace(sample, target=sizes * (1 + np.log(sample.target / sizes))).relative_to(sizes)


def _has_one_sign(values: np.ndarray) -> bool:
    return bool(values.min() > 0 or values.max() < 0)


def _is_top_heavy(sample: Sample, most_voices: int, least_span: float) -> bool:
    """Whether relative errors are possible, and would leave a few rows to decide a plain fit."""
    is_plain = not sample.resolution and np.ptp(sample.weights) == 0
    if not is_plain or len(sample) < _FEWEST_ROWS or not _has_one_sign(sample.target):
        return False
    sizes = np.abs(sample.target) / np.abs(sample.target).max()
    low, high = np.quantile(sizes, [0.1, 0.9])
    voices = np.sum(sizes**2) ** 2 / np.sum(sizes**4)
    return bool(voices < most_voices and high > low * least_span)


def _is_borne_out(program: Program, task: Task, sample: Sample, sizes: np.ndarray) -> bool:
    """A fit of logarithms gives the median. If that is far from the mean, it is a last resort."""
    predicted = evaluate(program, sample.columns)
    scatter = np.log(sample.target / predicted).std()  # NaN if the program changes sign
    is_wide = scatter > _WIDE_SCATTER
    if np.isnan(scatter) or (is_wide and not _is_top_heavy(sample, _FEWEST_VOICES, _VAST_SPAN)):
        return False
    tolerable = _FAR_WORSE * (_loss_of_line(task, sample) + _SLIGHT * sample.spread)
    if sample.loss(predicted) > tolerable:
        return False
    return _evidence(program, sample, sizes) > _DECISIVE


def _loss_of_line(task: Task, sample: Sample) -> float:
    """That of a stepwise regression, with each row left out in turn."""
    line = stepwise(task.columns, sample, task.seed)[-1]
    errors = sample.residuals(evaluate(line, sample.columns)) / (1 - leverages(line, sample))
    return float(errors @ errors)


def _sizes(program: Program, sample: Sample) -> np.ndarray:
    """What each row's error is a share of: the program's own fit, while that keeps the sign."""
    sizes = sample.target
    for _ in range(_REWEIGHTINGS):
        predicted = evaluate(program, sample.columns)
        if not (predicted / sample.target > 0).all():
            break
        sizes = predicted
        program = Fitter().fit([program], in_proportion(sample, sizes), steps=5)[0].program
    return sizes


def _evidence(program: Program, sample: Sample, sizes: np.ndarray) -> float:
    """The log-likelihood of relative errors over that of even ones, each with its own fit."""

    def likelihood(rows: Sample) -> float:
        loss = Fitter().fit([program], rows, steps=30)[0].loss
        return float(np.log(rows.unit_weights).sum() - len(rows) / 2 * np.log(loss))

    stretch = float(np.log(sizes / sample.target).sum())  # of the target, by its logarithm
    return likelihood(in_proportion(sample, sizes)) + stretch - likelihood(sample)


def with_relative_noise(fit: Estimate, sample: Sample, sizes: np.ndarray) -> Estimate:
    """Standard errors stay those of the weighted fit. RMSE and R2 become those that `score` has."""
    plain = reestimate(fit, sample, known=False, robust=False)
    shares = (in_proportion(sample, sizes).target - evaluate(fit.program, sample.columns)) / sizes
    share = math.sqrt(shares @ shares / fit.freedom) if fit.freedom > 0 else math.nan
    return replace(fit, rmse=plain.rmse, r2=plain.r2, relative_noise=share)
