"""The order in which the kinds of local search take their turns."""

import math
from collections.abc import Iterator
from itertools import count
from operator import attrgetter

from polyfunc.language.program import Column, columns_of
from polyfunc.language.types import Type
from polyfunc.model.candidate import Candidate
from polyfunc.search.plans.levels import LevelPlans
from polyfunc.search.plans.plan import Drafter, Plan
from polyfunc.search.plans.reductions import ReducedPlans
from polyfunc.search.plans.remainders import RemainderPlans
from polyfunc.search.reduction import Reduction
from polyfunc.selection.entry import Entry
from polyfunc.selection.reference import ReferenceModel
from polyfunc.settings import settings

_MOST_MISSES = 100


class Planner:
    """Each plan is drawn up when it is asked for, from what the archive then holds."""

    def __init__(
        self,
        drafter: Drafter,
        starts: list[Candidate],
        dimensionless: Iterator[Reduction],
        categories: list[Column],
    ) -> None:
        self._draft, self._archive, self._sample = drafter, drafter.archive, drafter.sample
        self.starts = starts
        self._levels, self._remainders = LevelPlans(drafter, categories), RemainderPlans(drafter)
        self._reduced = ReducedPlans(drafter, dimensionless)
        self._shaped: set[tuple[bytes, tuple[type, ...]]] = set()

    def plans(self) -> Iterator[Plan]:
        """They end only if the target varies on so few rows that samples keep missing them."""
        return self._ready(self._rounds())

    def last_checks(self) -> Iterator[Plan]:
        """What must be tried before the best formula's residuals are taken for noise."""
        is_needed = not (self._archive.best.candidate.is_exact or "waves" in settings.off.plans)
        return self._ready(self._remainders.waves() if is_needed else iter(()))

    def _ready(self, plans: Iterator[Plan]) -> Iterator[Plan]:
        misses = 0
        for plan in plans if self._draft.columns else ():
            misses = 0 if 0 < plan.rows.spread < math.inf else misses + 1
            if misses > _MOST_MISSES:
                return
            if not misses:
                cells = min(len(self._draft.columns) * len(self._sample), settings.columns.cells)
                preparation = settings.work.ranked_cell * cells if plan.columns else 0.0
                yield plan._replace(
                    seed=int(self._draft.rng.integers(2**63)), preparation=preparation
                )

    def reference(self) -> ReferenceModel | None:
        """There is none for curves that are all measured at the same few points.

        A surface would take what happened at each point, to all levels alike, for signal.
        """
        if self._levels.are_curves_on_one_grid():
            return None
        columns = self._draft.focus(settings.reference.most_terms) or self._draft.columns
        return ReferenceModel.of(columns, self._draft.criterion, self._draft.rng)

    def _rounds(self) -> Iterator[Plan]:
        for kind, plans in self._turns():
            if kind not in settings.off.plans:
                yield from plans

    def _turns(self) -> Iterator[tuple[str, Iterator[Plan]]]:
        """A glance, then ever longer rounds of fresh, reduced and refining searches."""
        draft, archive, reduced = self._draft, self._archive, self._reduced
        first = archive.best_law._replace(likelihood=draft.criterion.noise.first)
        yield "shapes", self._shapes()
        yield "origins", reduced.from_origins(shapes=True)
        yield "levels", self._levels.shapes()
        yield "own link", reduced.on_link(first, settings.plans.glance_work)
        yield "glance", self._glance(first)
        for stage in count():
            growth = settings.plans.growth ** min(stage, settings.plans.growing_rounds)
            work, is_odd = settings.plans.work * growth, stage % 2 == 1
            yield "logarithm", reduced.by_logarithm(work)
            yield from self._following_up(work, is_first=True)
            yield "own link", reduced.on_link(archive.best_law, work)
            if not (is_odd and draft.is_lawless):
                yield "fresh", self._fresh(stage, work)
            yield from self._following_up(work, is_first=False)
            yield "links", reduced.through_links()
            yield "waves", self._remainders.waves()
            yield "remainder", self._remainders.others(work)
            yield "origins", reduced.from_origins(shapes=False)
            if is_odd or not draft.is_lawless:
                yield "refining", self._refining(work, is_strict=not is_odd)

    def _following_up(self, work: float, is_first: bool) -> Iterator[tuple[str, Iterator[Plan]]]:
        """The kinds that build on the best formula so far."""
        yield "levels", self._levels.freeing(work)
        yield "shapes", self._shapes(in_parts=not (is_first or self._draft.is_lawless))
        yield "units", self._reduced.by_units(work, relative=not is_first)
        yield "regimes", self._reduced.by_regimes(work)
        if self._remainders.are_promising():
            yield "waves", self._remainders.waves()
            if self._draft.has_pattern(self._archive.likeliest.candidate.program):
                yield "remainder", self._remainders.others(work, only_new=True)
        if self._archive.best_law.candidate.program.args and not self._draft.is_lawless:
            yield "slopes", self._reduced.by_slopes(work)
            yield "slopes", self._reduced.by_slopes(work, only_new=True)
            if not is_first:
                yield "inner", self._reduced.inner(work)

    def _glance(self, guide: Entry) -> Iterator[Plan]:
        plan = self._draft.plan(
            settings.rows.exploring, settings.plans.glance_bank, settings.plans.glance_work, guide
        )
        yield plan._replace(seeds=self.starts, columns=self._draft.focus(settings.plans.wide))

    def _shapes(self, in_parts: bool = False) -> Iterator[Plan]:
        """The standard shapes: of the one column that seems to matter, or in a formula's parts."""
        guide = self._archive.best_law
        formulas = (entry for entry in self._archive if entry.candidate.program.args)
        formula = (
            guide
            if guide.candidate.program.args
            else min(formulas, key=attrgetter("as_law"), default=guide)
        )
        read = (
            self._draft.columns
            if len(self._draft.columns) == 1
            else columns_of(formula.candidate.program)
        )
        is_curve = len(read) == 1 and type(read[0]) is Column and read[0].type is Type.NUMBER
        key = (read[0].code if is_curve else formula.candidate.program.code), guide.likelihood.kind
        if key not in self._shaped and read and (is_curve or in_parts):
            self._shaped.add(key)
            rows = settings.rows.shapes if is_curve else settings.rows.part_shapes
            plan = self._draft.plan(rows, 0, settings.plans.shape_work, guide)
            yield plan._replace(shapes_of=read[0] if is_curve else formula.candidate.canonical())

    def _fresh(self, stage: int, work: float) -> Iterator[Plan]:
        is_odd, bank = (
            stage % 2 == 1,
            min(settings.plans.bank << stage, settings.plans.largest_bank),
        )
        plan = self._draft.plan(
            settings.rows.exploring, bank, settings.plans.fresh_work * work, relative=is_odd
        )
        columns = self._draft.focus(settings.plans.narrow)
        yield plan._replace(seeds=self.starts, is_strict=is_odd, columns=columns)

    def _refining(self, work: float, is_strict: bool) -> Iterator[Plan]:
        # Where noise is large, small terms show only on many rows.
        growth = 2 if self._sample.is_loose(self._archive.best_law.candidate.loss) else 1
        rows, work = growth * settings.rows.refining, settings.plans.refining_work * work
        yield self._draft.plan(rows, settings.plans.bank, work)._replace(
            seeds=self._archive.near_front(),
            is_fresh=False,
            is_strict=is_strict,
            columns=self._draft.focus(settings.plans.wide),
        )
