"""Search so that outliers do not decide the formula: find them, and search again without them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from polyfunc.estimators.tasks import Session, Task
from polyfunc.fitting.sample import Sample
from polyfunc.language.program import Program
from polyfunc.search.archive import Candidate
from polyfunc.search.discovery import Finalist
from polyfunc.search.spikes import unbent
from polyfunc.stats.outliers import Deviations

# Shares of the budget: where the first search ends if there are outliers, and then the others.
# The last only refits the constants, to the rows that the final formula keeps.
_FIRST_END, _LATER_ENDS = 0.35, (0.6, 0.95, 1.0)
_SHORT_TABLE = 500  # rows
_CLEAR_LAW = 0.9  # the R2 on the other rows at which outliers can be told from rare large values
# A formula that leaves less of the variance is more likely a near miss than a victim of outliers.
_REAL_ERROR = 1e-3

Test = Callable[[Deviations], np.ndarray]


class Outcome(NamedTuple):
    """A front, the place of the chosen formula, and a mask of the outliers among the rows.

    If errors were taken to be relative, `sizes` holds what each row's is a share of.
    """

    front: list[Finalist]
    chosen: int
    outliers: np.ndarray
    are_left_out: bool = False
    sizes: np.ndarray | None = None

    @property
    def candidate(self) -> Candidate:
        return self.front[self.chosen].candidate

    @property
    def program(self) -> Program:
        return self.front[self.chosen].estimate.program


def solve(task: Task, sample: Sample, session: Session, loss: str) -> Outcome:
    """Solve the task under one of `SymbolicRegressor`'s losses, within the session's budget."""
    with np.errstate(all="ignore"):
        if loss == "robust":
            first = _plain(task, sample, session.stage(0.0, _FIRST_END))
            later = _searches_without(first, Deviations.far, task, sample, session, _FIRST_END)
            return [first, *(found for found, _ in later)][-1]
        if loss == "squared" or sample.resolution:
            return _plain(task, sample, session)
        return _automatic(task, sample, session)


def _plain(task: Task, sample: Sample, session: Session) -> Outcome:
    found = Outcome(*task.solve(sample, session), np.zeros(len(sample), bool))
    # The errors of a computed target are smooth, so none of them is a stray measurement.
    if sample.resolution or found.candidate.is_exact:
        return found
    return found._replace(outliers=Deviations.resistant(found.program, sample).gross())


def _automatic(task: Task, sample: Sample, session: Session) -> Outcome:
    """The plain search, unless a few scattered rows hide a law that the others clearly follow."""
    is_timed, spent, is_checked, was_cut = session.budget.seconds is not None, 0.0, False, False

    def watch(share: float, best: Candidate) -> bool:
        nonlocal spent, is_checked, was_cut
        # Under an effort, the share runs ahead, so it can be due before there is any formula.
        if not is_checked and share >= _FIRST_END and (is_timed or best.program.args):
            is_checked, was_cut = True, _shows_strays(best, task, sample)
        spent = _FIRST_END if was_cut and not is_timed else share
        return bool(session.watch and session.watch(share, best)) or was_cut

    plain = _plain(task, sample, session._replace(watch=watch))
    if session.budget.is_overdue():
        return plain
    best, start = plain, spent
    if _are_deciding(_unbent(plain, task, sample), plain.candidate.program):
        if not is_timed:  # found late, they are worth more than the budget
            start = min(start, _LATER_ENDS[0])
        for found, spent in _searches_without(
            plain, Deviations.gross, task, sample, session, start
        ):
            deviations = Deviations.resistant(found.program, sample)
            gross, is_clear = (
                deviations.gross(),
                found.front[found.chosen].estimate.r2 >= _CLEAR_LAW,
            )
            best = found if is_clear and deviations.are_scattered(gross) else plain
            # Outliers that have only now come to light may be what still hides the law.
            has_hope = spent == _LATER_ENDS[0] and (gross & ~found.outliers).any()
            if best is plain and not has_hope:
                break
    if best is plain and was_cut and spent < 1 and not session.budget.is_overdue():
        session.checkpoint.candidates += [finalist.candidate for finalist in plain.front]
        return _plain(task, sample, session.stage(spent, 1.0))
    return best


def _shows_strays(best: Candidate, task: Task, sample: Sample) -> bool:
    """In a short table, a formula soon has spikes through them, so the mean is asked as well."""
    programs = [best.program]
    if len(sample) <= _SHORT_TABLE and not best.is_exact:
        programs.append(Candidate.mean_of(sample).program)
    return any(_are_deciding(unbent(p, [], sample, task.rules), p) for p in programs)


def _are_deciding(rows: Deviations, program: Program) -> bool:
    """Whether scattered outliers have most of the error, which is large or bent the program."""
    has_bent = rows.program.size < program.size
    if not has_bent and rows.errors @ rows.errors <= _REAL_ERROR * rows.sample.spread:
        return False
    gross = rows.gross()
    return rows.outweigh_the_rest(gross) and rows.are_scattered(gross)


def _searches_without(
    found: Outcome, test: Test, task: Task, sample: Sample, session: Session, spent: float
) -> Iterator[tuple[Outcome, float]]:
    """Search on without the outliers, choosing them anew as the formula improves.

    Each outcome comes with the share of the budget at which its search ended.
    """
    for end in [end for end in _LATER_ENDS if end > spent]:
        outliers = test(_unbent(found, task, sample))
        is_settled = end == 1 and np.array_equal(outliers, found.outliers)
        if session.budget.is_overdue() or (found.are_left_out and is_settled):
            return
        session.checkpoint.candidates += [finalist.candidate for finalist in found.front]
        rows = sample.take(np.flatnonzero(~outliers))
        found, spent = Outcome(*task.solve(rows, session.stage(spent, end)), outliers, True), end
        yield found, end


def _unbent(found: Outcome, task: Task, sample: Sample) -> Deviations:
    simpler = [each.candidate.program for each in found.front[: found.chosen]]
    return unbent(found.candidate.program, simpler, sample, task.rules)
