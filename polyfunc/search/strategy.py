"""The order of a search: which expeditions to make, and when to stop."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, count, islice
from typing import NamedTuple

import numpy as np

from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.fitting.thresholds import place_thresholds
from polyfunc.language.program import Call, Column, Program
from polyfunc.language.rules import Rules
from polyfunc.search.archive import Archive, Candidate
from polyfunc.search.bank import FullSearch
from polyfunc.search.buckingham import dimensionless_reductions
from polyfunc.search.description import Judge
from polyfunc.search.expedition import LOOSE_FIT, Expedition, suspicion
from polyfunc.search.reduction import Reduction, reduce
from polyfunc.search.referee import Referee
from polyfunc.search.relevance import MOST_CELLS, relevant_columns
from polyfunc.search.specialize import specialize
from polyfunc.search.workshop import Workshop

RANKING_ROWS = 4096
_EXPLORING_ROWS, _REFINING_ROWS = 256, 1024
_GLANCE_BANK, _REDUCED_BANK, _BANK, _LARGEST_BANK = 300, 1000, 2000, 16000
_GLANCE_STEPS, _START_STEPS, _ROOTS, _GROWTH = 8, 12, 12, 1.3
_PATIENCE, _EXACT_PATIENCE = 2e8, 2e7  # in work
_NARROW, _WIDE = 16, 40  # columns
_WORK_TO_RANK = 150  # for each cell
_NEAR_MISS = 10.0  # nats


class Entry(NamedTuple):
    """A candidate, fitted to the ranking rows, with its description length on them."""

    length: float
    candidate: Candidate


class Plan(NamedTuple):
    """An expedition to make. With `seeds` it refines them; with none it starts afresh.

    A strict one prunes whatever breaks the user's rules. The others may pass through such
    programs, which are often the way to a good one. With `columns`, its bank has only those.
    """

    rows: Sample
    bank: int
    steps: int
    seeds: list[Candidate] | None = None
    reduction: Reduction | None = None
    is_strict: bool = False
    columns: list[Column] | None = None


class Search:
    """Makes expeditions on small samples, and ranks what they bring back on a large one.

    Attributes:
        hall: The best programs of all expeditions, by code. They all obey the rules.
        persistence: Scales how long a good formula must stay unbeaten to end the search.
    """

    def __init__(
        self,
        full_search: FullSearch,
        sample: Sample,
        rules: Rules,
        fitter: Fitter,
        seed: int,
        seeds: Sequence[Program] = (),
    ) -> None:
        readable = list(filter(rules.admits_part, full_search.inputs.columns))
        if readable != full_search.inputs.columns:
            full_search = FullSearch.of([*readable, *full_search.inputs.elements], sample, rules)
        self.full_search, self.rules, self.fitter = full_search, rules, fitter
        self.rng = np.random.default_rng(seed)
        self.sample = sample.draw(RANKING_ROWS, self.rng)
        self.judge = Judge(full_search.inputs.columns, self.sample, rules, self.rng)
        self.referee = Referee(full_search.inputs, sample, rules)
        self.persistence = 1.0
        self.hall: dict[bytes, Entry] = {}
        self._under_way: tuple[Plan, Expedition] | None = None
        self._reductions: Counter[Reduction] = Counter()
        self._visits: Counter[bytes] = Counter()
        self._screening = self._improved_at = 0.0
        self._seeds = [Candidate(program, math.inf, "seed") for program in seeds]
        self._mean = Candidate.mean_of(sample)
        self._dimensionless = dimensionless_reductions(readable, self.sample, rules, self.rng)
        self._enter([self._mean, *self._seeds])
        if plainest := next(self._dimensionless, None):
            level = Candidate.mean_of(plainest.sample(self.sample)).program
            self._enter([Candidate(plainest.restore(level), math.inf, "dimensional analysis")])
            self._dimensionless = chain([plainest], self._dimensionless)

    @property
    def work(self) -> float:
        under_way = self._under_way[1].screen.work if self._under_way else 0.0
        return self.fitter.work + self._screening + under_way

    @property
    def best(self) -> Entry:
        """While nothing obeys the rules, this is the mean, with an infinite length."""
        nothing = Entry(math.inf, self._mean)
        return min(self.hall.values(), key=lambda entry: entry.length, default=nothing)

    def resume(self, candidates: Sequence[Candidate], runs: int) -> None:
        """Take in what earlier runs found, and explore otherwise than they did."""
        self._enter(list(candidates))
        if runs:
            self.rng = self.rng.spawn(runs)[-1]
            self._seeds += candidates

    def steps(self) -> Iterator[None]:
        """Search until the law is found, pausing often. Call `collect` after stopping early."""
        for plan in self._plans() if self.full_search.inputs.columns else ():
            if self.work - self._improved_at >= self._patience():
                return
            if not 0 < plan.rows.spread < math.inf:  # such rows show nothing
                self._screening += _EXACT_PATIENCE
                yield
                continue
            expedition = self._equip(plan)
            self._under_way = plan, expedition
            yield
            fresh = plan.seeds is None
            seeds = plan.seeds or ([] if plan.reduction else self._seeds)
            yield from islice(expedition.until_solved(expedition.steps(seeds, fresh)), plan.steps)
            self.collect()
            yield

    def collect(self) -> None:
        """Rank the best programs of the expedition under way."""
        if self._under_way is None:
            return
        (plan, expedition), self._under_way = self._under_way, None
        self._screening += expedition.screen.work
        before, findings = self.best.length, expedition.findings()
        self._enter(
            [_restored(c, plan.reduction) for c in findings] if plan.reduction else findings
        )
        if self.best.length < before - 1:
            self._improved_at = self.work

    def _plans(self) -> Iterator[Plan]:
        """A glance, then ever longer rounds of fresh, reduced and refining expeditions."""
        yield Plan(
            self._rows(_EXPLORING_ROWS), _GLANCE_BANK, _GLANCE_STEPS, columns=self._focus(_WIDE)
        )
        for stage in count():
            roots = int(_ROOTS * _GROWTH**stage)
            is_odd, bank = stage % 2 == 1, min(_BANK << stage, _LARGEST_BANK)
            yield from self._dimensionless_plan(roots, relative=False)
            rows = self._rows(_EXPLORING_ROWS, relative=is_odd)
            yield Plan(
                rows, bank, _START_STEPS + roots, is_strict=is_odd, columns=self._focus(_NARROW)
            )
            yield from self._reduced_plan(roots)
            yield from self._dimensionless_plan(roots, relative=True)
            # Where noise is large, small terms show only on many rows, and a model grows slowly.
            growth = 2 if self.best.candidate.loss > LOOSE_FIT * self.sample.spread else 1
            rows, seeds, focus = (
                self._rows(growth * _REFINING_ROWS),
                self.near_front(),
                self._focus(_WIDE),
            )
            yield Plan(rows, _BANK, growth * roots, seeds, is_strict=not is_odd, columns=focus)
            yield from self._reduced_plan(roots)

    def _focus(self, most: int) -> list[Column] | None:
        """The likeliest columns of a table that has more than `most`."""
        columns, guide = self.full_search.inputs.columns, self.best.candidate.program
        if len(columns) <= most:
            return None
        self._screening += _WORK_TO_RANK * min(len(columns) * len(self.sample), MOST_CELLS)
        return relevant_columns(columns, self.sample, guide, most // 2, self.rng)

    def _dimensionless_plan(self, roots: int, relative: bool) -> Iterator[Plan]:
        """A plan for the smaller problem that the units imply, if they do."""
        reduction = next(self._dimensionless, None)
        if reduction and reduction.variables:
            yield from self._plan_for(reduction, roots, relative)

    def _reduced_plan(self, roots: int) -> Iterator[Plan]:
        """A plan for a smaller problem, if the best formula shows one that is not overworked."""
        guide = self.best.candidate
        # How far a formula's slopes can be trusted is unknown, so try several tolerances.
        for looseness in 10 ** self.rng.uniform(-0.5, 3, size=4):
            tolerance = min(guide.loss * looseness, 0.01 * self.sample.spread)
            reduction = reduce(guide.program, self.sample, tolerance)
            is_smaller = 0 < len(reduction.variables) < len(self.full_search.inputs.columns)
            if is_smaller and self._reductions[reduction] <= self._reductions.total() // 3:
                self._reductions[reduction] += 1
                yield from self._plan_for(reduction, roots, self._reductions[reduction] % 2 == 0)
                return

    def _plan_for(self, reduction: Reduction, roots: int, relative: bool) -> Iterator[Plan]:
        rows = reduction.sample(self._rows(_EXPLORING_ROWS, relative))
        if np.isfinite(rows.columns).all() and np.isfinite(rows.target).all():
            yield Plan(rows, _REDUCED_BANK, _START_STEPS + roots, reduction=reduction)

    def _equip(self, plan: Plan) -> Expedition:
        full_search, rules = self.full_search, self.referee.expedition_rules(plan.is_strict)
        if plan.reduction:
            rules = self.rules.for_parts()
            full_search = FullSearch.of(plan.reduction.columns(), plan.rows, rules)
        elif plan.columns:
            full_search = full_search.only(plan.columns)
        workshop = Workshop(plan.rows, self.fitter, rules, Archive(plan.rows, self._visits))
        screen = full_search.screen(plan.bank, plan.rows)
        return Expedition(full_search.inputs, screen, workshop, self.rng)

    def _patience(self) -> float:
        """How much work without a better formula it takes to believe the best one.

        It takes little for a plain formula that leaves little unexplained.
        """
        best = self.best.candidate
        program = best.program
        if not self.hall:
            return math.inf
        if best.is_exact:
            return _EXACT_PATIENCE * (suspicion(program) - 3)
        calls = sum(isinstance(node, Call) for node in program.nodes())
        doubt = 1 + len(program.parameters) + 2 * calls + suspicion(program) / 2
        doubt *= min(0.5 + len(self.sample) / 40, 1)  # a few rows cannot support a subtler formula
        return _PATIENCE * self.persistence * doubt * (1 + 30 * best.loss / self.sample.spread)

    def near_front(self) -> list[Candidate]:
        """The programs that no cheaper one describes the data much better than."""
        kept, least = [], math.inf
        for entry in sorted(self.hall.values(), key=lambda entry: entry.candidate.program.cost):
            least = min(least, entry.length)
            if entry.length < least + _NEAR_MISS:
                kept.append(entry.candidate)
        return kept

    def _rows(self, count: int, relative: bool = False) -> Sample:
        """Random rows. Weighting for `relative` errors brings out the shape of the small values."""
        rows = self.sample.draw(count, self.rng)
        sizes = np.abs(rows.target)
        if not relative or not np.median(sizes):
            return rows
        return replace(rows, weights=rows.weights / (sizes + 0.3 * np.median(sizes)))

    def _enter(self, candidates: list[Candidate]) -> None:
        programs = [place_thresholds(candidate.program, self.sample) for candidate in candidates]
        simplest = specialize(programs, self.sample, self.fitter, len(self.sample))
        refined = [self.referee.amended(program) for program, _ in simplest]
        fits = self.fitter.fit(refined, self.sample, steps=2, tolerance=1e-6)
        for candidate, fit in zip(candidates, fits, strict=True):
            length, known = self.judge.description_length(fit), self.hall.get(fit.start.code)
            if length < (known.length if known else math.inf) and self.referee.admits(fit.program):
                self.hall[fit.start.code] = Entry(length, candidate.refitted(fit.program, fit.loss))


def _restored(candidate: Candidate, reduction: Reduction) -> Candidate:
    parent = candidate.parent and _restored(candidate.parent, reduction)
    return Candidate(reduction.restore(candidate.program), candidate.loss, candidate.move, parent)
