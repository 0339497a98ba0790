"""Turn a search's archive into its result: the front and the rivals, fitted to all the rows."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample, joined
from polyfunc.fitting.thresholds import place_thresholds
from polyfunc.inference.effects import law_effects
from polyfunc.inference.estimate import Estimate
from polyfunc.inference.held_out import leaving_one_out
from polyfunc.inference.present import present
from polyfunc.inference.result import Finalist, Result
from polyfunc.inference.rivals import Rival
from polyfunc.language.program import Program
from polyfunc.language.reading import arrange, conventional
from polyfunc.model.candidate import GUESS
from polyfunc.model.fit import Fitted, rows_near
from polyfunc.model.likelihood import Likelihood
from polyfunc.model.measurement import Known
from polyfunc.model.problem import Problem
from polyfunc.runtime.budget import Budget
from polyfunc.search.moves.specialize import specialize
from polyfunc.search.strategy import Search
from polyfunc.selection.entry import Entry
from polyfunc.selection.noise import lengths_of_residuals
from polyfunc.selection.safety import ProbeSampler
from polyfunc.settings import settings

_WORK_PER_CELL = 25  # to present one node of one program on one row
_WORK_FOR_FRONT = 3e4  # times the square of the winner's size
_LARGER_ON_FRONT = 3
_CELLS_FOR_RIVALS, _CELLS_PER_NODE = 1.2e6, 1000
_SAME_CURVE = 0.02  # of the residuals
_COMPARED_ROWS = 256
# On more rows, only the chosen formula is fitted to all. Reweighting takes many passes.
_ROWS_FOR_FRONT, _REWEIGHTED_ROWS = 300_000, 30_000


def result_of(search: Search, problem: Problem, budget: Budget) -> Result:
    """The best are presented first, in case time runs out."""
    presenter, best = _Presenter(search, problem, budget), search.archive.best
    entries = search.archive.front(lambda program: arrange(program).size)
    if entries:
        entries = entries[
            : entries.index(best) + 1 + _LARGER_ON_FRONT * (not best.candidate.is_exact)
        ]
    by_size: dict[int, tuple[Estimate, Entry]] = {}
    for entry in sorted(entries, key=lambda entry: (entry is not best, entry.length)):
        if not (by_size and budget.is_overdue()) and (found := presenter(entry)):
            by_size.setdefault(found.program.size, (found, entry))
    if not by_size:
        raise ValueError(search.check.why_nothing_fits())
    _, chosen = next(iter(by_size.values()))
    front: list[Finalist] = []
    for _, (found, entry) in sorted(by_size.items()):
        if entry is chosen or not front or entry.candidate.loss < front[-1].candidate.loss:
            length, candidate = entry.length - chosen.length, entry.candidate.canonical()
            finalist = Finalist(found, length, candidate, entry.is_model, entry.name)
            front.append(described(finalist, problem.sample))
    place = [finalist.estimate is presenter(chosen) for finalist in front].index(True)
    return Result(tuple(front), place, _rivals(search, chosen, presenter), problem.copied_rows)


def with_closest(model: Result, search: Search, problem: Problem, budget: Budget) -> Result:
    """A model's front, with the search's formula that fits best if no model fits as well.

    That is chosen if it is as short as a term, and `max_size` left the model no room.
    """
    own = model.front[model.chosen]
    entries = [entry for entry in search.archive if entry.likelihood.is_least_squares]
    entry = min(entries, key=lambda entry: entry.candidate.loss, default=None)
    loss = search.sample.loss(evaluate(own.estimate.program, search.sample.columns))
    if not entry or entry.candidate.loss >= loss or budget.is_overdue():
        return model
    if not (found := _Presenter(search, problem, budget)(entry, is_brief=True)):
        return model
    closest = described(
        Finalist(found, math.nan, entry.candidate.canonical(), True), problem.sample
    )
    is_chosen = own.is_cut_off and found.program.size <= settings.prices.longest
    chosen = closest if is_chosen else own
    by_size = {each.estimate.program.size: each for each in (*model.front, closest, chosen)}
    front = tuple(by_size[size] for size in sorted(by_size))
    place = [each is chosen for each in front].index(True)
    return Result(front, place, (Rival(chosen.estimate, 1.0),), model.copies)


def described(finalist: Finalist, sample: Sample) -> Finalist:
    """With the effects of its terms, and its error on rows that are left out."""
    found = finalist.estimate
    return replace(
        finalist, effects=law_effects(found, sample), held_out=leaving_one_out(found, sample)
    )


def work_to_finish(search: Search) -> float:
    size, rows = search.archive.best.candidate.program.size, search.rows + 10 * len(search.sample)
    return size * (_WORK_PER_CELL * rows + _WORK_FOR_FRONT * size)


def _rivals(search: Search, chosen: Entry, presenter: _Presenter) -> tuple[Rival, ...]:
    """The likeliest distinct curves, as many as are quickly fitted, and all the guesses."""
    entries = sorted(search.archive, key=lambda entry: (entry is not chosen, entry.length))
    reach = -np.log(settings.rivals.least_probability) * settings.rivals.temperature
    close = [e for e in entries if e.length < chosen.length + reach and e.name != GUESS]
    distinct = _distinct_curves([chosen] if chosen.candidate.is_exact else close, search)
    cells = np.cumsum([e.candidate.program.size for e in distinct]) * (
        search.rows + _CELLS_PER_NODE
    )
    quick = [e for e, spent in zip(distinct, cells, strict=True) if spent < _CELLS_FOR_RIVALS]
    guesses = [entry for entry in entries if entry.name == GUESS]
    found = {
        entry: estimate
        for entry in dict.fromkeys([chosen, *guesses, *quick[: settings.rivals.most]])
        if entry is chosen or entry in guesses or not presenter.budget.is_overdue()
        if (estimate := presenter(entry, is_brief=True))
    }
    shares = special.softmax([-entry.length for entry in found])
    rivals = (Rival(found[e], float(share), e.name) for e, share in zip(found, shares, strict=True))
    return tuple(sorted(rivals, key=lambda rival: -rival.probability))


def _distinct_curves(entries: list[Entry], search: Search) -> list[Entry]:
    """The first of those that agree on the rows and just beyond them, and with no guess."""
    if len(entries) < 2:
        return entries
    rows = search.sample.thinned(_COMPARED_ROWS)
    beyond = ProbeSampler(
        search.criterion.columns[:16], rows, np.random.default_rng(0)
    ).just_beyond()
    table = joined([rows, *beyond]).columns
    guesses = [entry for entry in search.archive if entry.name == GUESS]
    curves = [evaluate(entry.candidate.program, table) for entry in guesses]
    noise = np.median(np.abs(rows.target - evaluate(entries[0].candidate.program, rows.columns)))
    kept = []
    for entry in entries:
        curve = evaluate(entry.candidate.program, table)
        if not any(np.allclose(curve, other, 0, _SAME_CURVE * noise, True) for other in curves):
            kept.append(entry)
            curves.append(curve)
    return kept


class _Presenter:
    """Fits an entry to all the rows, once, in the form in which it is printed."""

    def __init__(self, search: Search, problem: Problem, budget: Budget) -> None:
        self._search, self._problem, self.budget = search, problem, budget
        self._found: dict[Entry, Estimate | None] = {}

    def __call__(self, entry: Entry, is_brief: bool = False) -> Estimate | None:
        if entry not in self._found:
            self._found[entry] = self._presented(entry, is_brief)
        return self._found[entry]

    def _presented(self, entry: Entry, is_brief: bool) -> Estimate | None:
        program, sample = self._conventional(entry), self._problem.all_rows
        is_slow = len(sample) > (
            _ROWS_FOR_FRONT if entry.likelihood.is_ordinary else _REWEIGHTED_ROWS
        )
        is_late = self.budget.is_overdue(_WORK_PER_CELL * program.size * len(sample))
        if self._found and (is_slow or is_late):
            sample = self._search.sample
        likelihood, robust = self._likelihood(entry), self._problem.robust_errors
        scatter = self._scatter(entry) if entry.is_model else likelihood
        is_uneven = scatter.kind != likelihood.kind
        keep_order = self._problem.template is not None
        found = present(program, sample, likelihood, robust or is_uneven, not is_brief, keep_order)
        if not (found and (certified := self._search.check.certified(found.program))):
            return None
        return replace(
            found, program=certified, likelihood=scatter if is_uneven else found.likelihood
        )

    def _likelihood(self, entry: Entry) -> Likelihood:
        """Known errors stay known even if they reject the formula. An exact fit shows no noise."""
        first, likelihood, sample = self._problem.noise.first, entry.likelihood, self._search.sample
        if entry.candidate.is_exact or isinstance(first, Known):
            predicted = evaluate(entry.candidate.program, sample.columns)
            return likelihood if likelihood.discounted(sample, predicted).any() else first
        return likelihood

    def _scatter(self, entry: Entry) -> Likelihood:
        """The noise about a formula that is no law, whose constants are least squares'."""
        program, sample = entry.candidate.program, self._search.sample
        fitted = Fitted(program, entry.likelihood, evaluate(program, sample.columns))
        lengths = lengths_of_residuals(fitted, sample, self._problem.noise)
        plain = (own for own in lengths if own.gives_mean and not own.is_correlated)
        return min(plain, key=lengths.__getitem__)

    def _conventional(self, entry: Entry) -> Program:
        """The program in its conventional form, if that fits as well with no more constants."""
        original, check = entry.candidate.program, self._search.check
        if entry.candidate.form:
            return original
        rows: Sample = rows_near(original, self._search.sample, entry.likelihood)
        original = place_thresholds(original, rows)
        ((program, loss),) = specialize([conventional(original)], rows, Fitter(), len(rows), False)
        as_good = loss <= rows.loss(evaluate(original, rows.columns)) * (1 + 1 / len(rows)) + 1e-24
        program = check.amended(program)
        as_short = len(program.parameters) <= len(original.parameters)
        return program if as_good and as_short and check.admits(program) else original
