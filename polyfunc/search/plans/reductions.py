"""Plans for a simpler problem that lies inside the given one."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np

from polyfunc.fitting.robust import damped
from polyfunc.fitting.sample import Sample
from polyfunc.language.program import ONE
from polyfunc.model.candidate import Candidate
from polyfunc.schemes.links import EXPONENTIAL, GENERALIZED_LINKS
from polyfunc.search.inner import inner_problem
from polyfunc.search.moves.regimes import boundary_of, sides
from polyfunc.search.narrowing import Narrower
from polyfunc.search.origins import shifted_to_origins
from polyfunc.search.plans.plan import Drafter, Plan, of_smaller_problem, values_near
from polyfunc.search.reduction import Reduction
from polyfunc.selection.entry import Entry
from polyfunc.settings import settings


class ReducedPlans:
    def __init__(self, drafter: Drafter, dimensionless: Iterator[Reduction]) -> None:
        self._draft, self._archive, self._sample = drafter, drafter.archive, drafter.sample
        self._dimensionless, self._narrower = dimensionless, Narrower(len(drafter.columns))
        self._prices = cycle(settings.plans.prices)

    def by_units(self, work: float, relative: bool) -> Iterator[Plan]:
        """A plan for the smaller problem that the units imply, if they do."""
        reduction = next(self._dimensionless, None)
        if reduction and reduction.variables:
            yield from self._draft.reduced(reduction, work, relative)

    def by_slopes(self, work: float, only_new: bool = False) -> Iterator[Plan]:
        """A plan for a smaller problem, if the best formula shows one."""
        guide, narrower = self._archive.best_law, self._narrower
        rows = self._draft.plan(settings.rows.exploring, 0, work, guide).rows
        reduction = narrower.choose(self._on(rows, guide), rows, self._draft.rng)
        if reduction and (narrower.is_new(reduction) or not only_new):
            yield from self._draft.reduced(
                reduction, work, relative=narrower.visit(reduction) % 2 == 1
            )

    def inner(self, work: float) -> Iterator[Plan]:
        guide = self._archive.best_law
        if not self._sample.is_loose(guide.candidate.loss):
            plan = self._draft.plan(
                settings.rows.exploring, settings.plans.reduced_bank, work / 2, guide
            )
            columns = self._draft.narrow_columns()
            if found := inner_problem(
                self._draft.terse_guide(self._prices).program, columns, plan.rows, self._draft.rng
            ):
                yield from of_smaller_problem(plan, *found)

    def through_links(self) -> Iterator[Plan]:
        """A close fit may imitate a law that is simple inside an exponential, say, or a root."""
        for _ in range(settings.plans.links_per_round):
            guide = self._archive.best
            if self._sample.is_loose(guide.candidate.loss) or not guide.candidate.program.args:
                return
            plan = self._draft.plan(
                settings.rows.exploring,
                settings.plans.reduced_bank,
                settings.plans.link_work,
                guide,
            )
            if found := self._narrower.inside_a_link(self._on(plan.rows, guide), plan.rows):
                yield from of_smaller_problem(plan, *found)

    def by_logarithm(self, work: float) -> Iterator[Plan]:
        """For a target that spans many decades. Zeros, where it underflows, are left out."""
        plan = self._draft.plan(settings.rows.refining, settings.plans.bank, work)
        rows = plan.rows.take(np.flatnonzero(plan.rows.target > np.finfo(float).tiny))
        logarithms = np.log(rows.target)
        if (
            len(rows) > 2 * settings.starts.terms
            and logarithms.std() > settings.plans.decades
            and plan.rows.target.min() >= 0
        ):
            columns = self._draft.narrow_columns()
            reduction = Reduction(ONE, tuple(columns), link=EXPONENTIAL)
            rows = Sample(reduction.sample(rows).columns, logarithms, damped(logarithms))
            yield from of_smaller_problem(plan, reduction, rows.thinned(settings.rows.exploring))

    def on_link(self, guide: Entry, work: float) -> Iterator[Plan]:
        """A search on the scale on which the likelihood's effects add, if it has its own."""
        if link := GENERALIZED_LINKS.get(guide.likelihood.link):
            rows = self._sample.draw(settings.rows.refining, self._draft.rng, self._draft.columns)
            values = values_near(guide, rows)
            inner = link.linearized(guide.likelihood.working(rows, values), values)
            reduction = Reduction(ONE, tuple(self._draft.narrow_columns()), link=link)
            plan = Plan(rows, (guide.likelihood,), settings.plans.glance_bank, work)
            yield from of_smaller_problem(plan, reduction, reduction.sample(inner))

    def from_origins(self, shapes: bool) -> Iterator[Plan]:
        """The standard shapes, or a fresh search, of columns that are moved nearer to zero."""
        columns = self._draft.narrow_columns()
        reduction = shifted_to_origins(columns, self._sample)
        if reduction and not self._draft.is_lawless and (len(columns) == 1 or not shapes):
            for plan in self._draft.reduced(reduction, settings.plans.link_work, relative=False):
                yield plan._replace(shapes_of=reduction.columns()[0] if shapes else None)

    def by_regimes(self, work: float) -> Iterator[Plan]:
        """Where a long formula has a threshold, a fresh search on each side of it."""
        best = self._archive.best_law.candidate.program
        if best.size > settings.patience.plain_size and not self._draft.is_lawless:
            boundary = boundary_of([best])
            plan = self._draft.plan(
                2 * settings.rows.exploring, settings.plans.reduced_bank, 2 * work
            )
            if boundary and all(
                len(side) > 2 * settings.starts.terms and side.spread
                for side in sides(boundary, plan.rows)
            ):
                yield plan._replace(
                    boundary=boundary, columns=self._draft.focus(settings.plans.narrow)
                )

    def _on(self, rows: Sample, guide: Entry) -> Candidate:
        """The guide in canonical form, with about the loss that it has on these rows."""
        candidate = guide.candidate.canonical()
        return candidate.refitted(
            candidate.program, candidate.loss / self._sample.spread * rows.spread
        )
