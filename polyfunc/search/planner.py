"""Which local searches to make: on which rows and columns, with what bank, and for how long."""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, cycle
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from polyfunc.fitting.evaluation import evaluate, evaluate_all
from polyfunc.fitting.robust import damped, robust_regression
from polyfunc.fitting.sample import Sample
from polyfunc.language.program import (
    LOOKUPS,
    ONE,
    Column,
    Program,
    columns_of,
    lookups_of,
    population_of,
)
from polyfunc.language.types import Type
from polyfunc.model.candidate import Candidate
from polyfunc.model.likelihood import Likelihood
from polyfunc.schemes.links import EXPONENTIAL, GENERALIZED_LINKS
from polyfunc.search.archive import Archive
from polyfunc.search.inner import inner_problem
from polyfunc.search.moves.levels import gain_from_levels, is_property
from polyfunc.search.moves.regimes import boundary_of, sides
from polyfunc.search.moves.remainder import Starts, other_remainders, plain_terms, tamed, with_waves
from polyfunc.search.narrowing import Narrower
from polyfunc.search.origins import from_origins
from polyfunc.search.reduction import Reduction
from polyfunc.search.relevance import relevant_columns
from polyfunc.selection.criterion import Criterion
from polyfunc.selection.entry import Entry
from polyfunc.selection.reference import ReferenceModel
from polyfunc.settings import settings

_MOST_MISSES = 100


class Plan(NamedTuple):
    """A local search to make.

    Attributes:
        rows: A least-squares problem: the working rows of the first of the `likelihoods`.
        likelihoods: Those under which its findings are ranked.
        seeds: Programs to begin with.
        is_fresh: Whether it also takes the schemes' direct starts.
        reduction: The smaller problem that `rows` belong to, if they do.
        is_strict: Whether it prunes all that breaks the user's rules. Others may pass through
            such programs, which are often the way to a good one.
        columns: The only ones that its bank may read, if not all.
        reference: If it is to build models, the one whose projection the `rows` are from.
        shapes_of: If it is only to fit the standard shapes, their variable, or the formula in
            whose parts to try them.
        levels_of: A category by which to let the constants of its seeds and findings vary.
        boundary: A condition, on each side of which it is to search alone.
        starts: Its own source of starts, if it has one.
        preparation: The work that it took to draw up.
    """

    rows: Sample
    likelihoods: tuple[Likelihood, ...]
    bank: int
    work: float
    seeds: Sequence[Candidate] = ()
    is_fresh: bool = True
    reduction: Reduction | None = None
    is_strict: bool = False
    columns: list[Column] | None = None
    reference: ReferenceModel | None = None
    shapes_of: Column | Candidate | None = None
    levels_of: Column | None = None
    boundary: Program | None = None
    starts: Starts | None = None
    seed: int = 0
    preparation: float = 0.0

    def __str__(self) -> str:
        if self.levels_of:
            return f"Constants for each {self.levels_of.name}"
        if self.shapes_of:
            return "Standard shapes"
        if self.boundary:
            return "Two regimes"
        if self.starts:
            return "The remainder" if self.seeds else "Waves"
        if self.reduction:
            return f"A search of {len(self.reduction.variables)} derived columns"
        return "Models" if self.reference else "A fresh search" if self.is_fresh else "Refining"


class Planner:
    """Each plan is drawn up when it is asked for, from what the archive then holds."""

    def __init__(
        self,
        criterion: Criterion,
        archive: Archive,
        starts: list[Candidate],
        dimensionless: Iterator[Reduction],
        categories: list[Column],
        rng: np.random.Generator,
    ) -> None:
        self.criterion, self.columns, self.sample = criterion, criterion.columns, criterion.sample
        self.archive, self.starts, self.rng = archive, starts, rng
        self._dimensionless, self._categories = dimensionless, categories
        self._narrower = Narrower(len(self.columns))
        self._is_bold = cycle([True, False])
        self._shaped: set[tuple[bytes, tuple[type, ...]]] = set()
        self._scanned: set[bytes] = set()
        self._prices = cycle(settings.remainders.prices)
        self._freed: set[Hashable] = set()

    def plans(self) -> Iterator[Plan]:
        """They end only if the target varies on so few rows that samples keep missing them."""
        misses = 0
        for plan in self._rounds() if self.columns else ():
            misses = 0 if 0 < plan.rows.spread < math.inf else misses + 1
            if misses > _MOST_MISSES:
                return
            if not misses:
                cells = min(len(self.columns) * len(self.sample), settings.columns.cells)
                preparation = settings.work.ranked_cell * cells if plan.columns else 0.0
                yield plan._replace(seed=int(self.rng.integers(2**63)), preparation=preparation)

    def reference(self) -> ReferenceModel | None:
        """There is none for curves that are all measured at the same few points.

        A surface would take what happened at each point, to all levels alike, for signal.
        """
        for variable in filter(None, map(self._variable, self._categories)):
            if len(np.unique(self.sample.columns[variable.index])) <= len(self.sample) / 2:
                return None
        columns = self._focus(settings.reference.most_terms) or self.columns
        return ReferenceModel.of(columns, self.criterion, self.rng)

    def _rounds(self) -> Iterator[Plan]:
        """A glance, then ever longer rounds of fresh, reduced and refining searches."""
        first = self.archive.best_law._replace(likelihood=self.criterion.noise.first)
        yield from _unless_off("shapes", self._shapes())
        yield from _unless_off("origins", self._from_origins(shapes=True))
        yield from _unless_off("levels", self._shapes_by_level())
        yield from _unless_off("own link", self._on_link(first, settings.plans.glance_work))
        yield from _unless_off("glance", self._glance(first))
        for stage in count():
            growth = settings.plans.growth ** min(stage, settings.plans.growing_rounds)
            work, is_odd = settings.plans.work * growth, stage % 2 == 1
            yield from _unless_off("levels", self._by_level(work))
            yield from _unless_off("shapes", self._shapes())
            yield from _unless_off("waves", self._waves())
            yield from _unless_off("units", self._by_units(work, relative=False))
            yield from _unless_off("regimes", self._by_regimes(work))
            if self._has_plain_terms():
                yield from _unless_off("remainder", self._remainder(work))
            yield from self._following_up(work)
            yield from _unless_off("own link", self._on_link(self.archive.best_law, work))
            if not (is_odd and self._is_lawless):
                yield from _unless_off("fresh", self._fresh(stage, work))
            yield from _unless_off("levels", self._by_level(work))
            yield from _unless_off("shapes", self._shapes())
            yield from _unless_off("regimes", self._by_regimes(work))
            yield from _unless_off("units", self._by_units(work, relative=True))
            yield from self._following_up(work)
            yield from _unless_off("waves", self._waves())
            yield from _unless_off("remainder", self._remainder(work))
            yield from _unless_off("links", self._through_links())
            yield from _unless_off("logarithm", self._by_logarithm(work))
            yield from _unless_off("origins", self._from_origins(shapes=False))
            if is_odd or not self._is_lawless:
                yield from _unless_off("refining", self._refining(work, is_strict=not is_odd))
            if self.archive.reference and self.archive.best.is_model and not self._is_lawless:
                yield from _unless_off("models", self._modelling(self.archive.reference, work))

    @property
    def _is_lawless(self) -> bool:
        """Whether no law is in sight, nor is one likely: even the smooth surface fits loosely."""
        reference = self.archive.reference
        return bool(reference and reference.is_noisy and self.archive.best.is_model)

    def _glance(self, guide: Entry) -> Iterator[Plan]:
        plan = self._plan(
            settings.rows.exploring, settings.plans.glance_bank, settings.plans.glance_work, guide
        )
        yield plan._replace(seeds=self.starts, columns=self._focus(settings.plans.wide))

    def _shapes(self) -> Iterator[Plan]:
        """The standard shapes: of the one column that seems to matter, or in a formula's parts."""
        guide = self.archive.best_law
        formulas = (entry for entry in self.archive if entry.candidate.program.args)
        formula = (
            guide
            if guide.candidate.program.args
            else min(formulas, key=attrgetter("as_law"), default=guide)
        )
        read = self.columns if len(self.columns) == 1 else columns_of(formula.candidate.program)
        is_curve = len(read) == 1 and type(read[0]) is Column and read[0].type is Type.NUMBER
        key = (read[0].code if is_curve else formula.candidate.program.code), guide.likelihood.kind
        if key not in self._shaped and read and (is_curve or not self._is_lawless):
            self._shaped.add(key)
            plan = self._plan(settings.rows.shapes, 0, settings.plans.shape_work, guide)
            yield plan._replace(shapes_of=read[0] if is_curve else formula.candidate.canonical())

    def _shapes_by_level(self) -> Iterator[Plan]:
        """The standard shapes with constants for each level, once for each kind of noise."""
        for category in self._categories[: settings.levels.categories]:
            guide = self.archive.best
            if not guide.candidate.program.uses & LOOKUPS:  # its noise is what levels differ by
                guide = guide._replace(likelihood=self.criterion.noise.first)
            key = category.index, guide.likelihood.kind
            if key not in self._freed and (variable := self._variable(category)):
                self._freed.add(key)
                plan = self._plan(settings.rows.shapes, 0, settings.levels.shape_work, guide)
                yield plan._replace(shapes_of=variable, levels_of=category)

    def _variable(self, category: Column) -> Column | None:
        """The column of which each level's rows are a curve, if no other varies within levels."""
        moving = (c for c in self.columns if not is_property(c, category, self.sample))
        only, other = next(moving, None), next(moving, None)
        return only if type(only) is Column and only.type is Type.NUMBER and not other else None

    def _by_level(self, work: float) -> Iterator[Plan]:
        """Free the constants of the front's formulas, and then look for a better common form."""
        for category in self._likeliest_categories():
            guide = self.archive.best
            keyed = {
                (category.index, root.program.code, guide.likelihood.kind): root
                for root in self._roots(category)
            }
            if seeds := [root for key, root in keyed.items() if key not in self._freed]:
                self._freed |= keyed.keys()
                plan = self._plan(settings.rows.shapes, 0, settings.levels.work, guide)
                yield plan._replace(seeds=seeds, levels_of=category)
        if self.archive.best.candidate.program.uses & LOOKUPS and not self._is_lawless:
            yield self._aligned(self.archive.best, work)
        yield from self._shapes_by_level()

    def _roots(self, category: Column) -> list[Candidate]:
        """Of the formulas with no table that do not read it, the best, and the best short ones."""
        of_size: dict[int, Candidate] = {}
        for entry in sorted(self.archive, key=attrgetter("length", "as_law")):
            root = entry.candidate
            if not root.program.uses & LOOKUPS and category not in columns_of(root.program):
                of_size.setdefault(root.program.size, root)
        short = [root for size, root in of_size.items() if size <= settings.levels.longest_form]
        roots = dict.fromkeys([*list(of_size.values())[:1], *short])
        return list(roots)[: 1 if self._is_lawless else settings.levels.roots]

    def _aligned(self, guide: Entry, work: float) -> Plan:
        """A search of the rows as they would be if the levels did not differ."""
        program = guide.candidate.program
        category = lookups_of(program)[0].column
        plan = self._plan(settings.rows.shapes, settings.plans.bank, 2 * work, guide)
        own, common = evaluate_all([program, population_of(program)], plan.rows.columns)
        rows = replace(plan.rows, target=plan.rows.target - own + common)
        columns = self._focus(settings.plans.narrow) or self.columns
        others = [column for column in columns if not is_property(column, category, self.sample)]
        seeds = [guide.candidate.canonical()]
        return plan._replace(rows=rows, seeds=seeds, columns=others, levels_of=category)

    def _likeliest_categories(self) -> list[Column]:
        """Those whose levels are curves, and those that the best formula is most in want of."""
        curves = [category for category in self._categories if self._variable(category)]
        gains = {
            category: gain_from_levels(self.archive.best, category, self.sample)
            for category in self._categories
            if category not in curves and len(category.levels) >= settings.levels.fewest
        }
        wanted = [c for c in gains if gains[c] > settings.levels.least_gain]
        wanted.sort(key=gains.__getitem__, reverse=True)
        return [*curves, *wanted][: settings.levels.categories]

    def _fresh(self, stage: int, work: float) -> Iterator[Plan]:
        is_odd, bank = (
            stage % 2 == 1,
            min(settings.plans.bank << stage, settings.plans.largest_bank),
        )
        plan = self._plan(
            settings.rows.exploring, bank, settings.plans.fresh_work * work, relative=is_odd
        )
        columns = self._focus(settings.plans.narrow)
        yield plan._replace(seeds=self.starts, is_strict=is_odd, columns=columns)

    def _following_up(self, work: float) -> Iterator[Plan]:
        """Plans that build on the best formula, once there is one."""
        if self.archive.reference and self._is_lawless:
            yield from _unless_off("models", self._modelling(self.archive.reference, work))
        elif self.archive.best_law.candidate.program.args:
            yield from _unless_off("slopes", self._by_slopes(work))
            yield from _unless_off("slopes", self._by_slopes(work, only_new=True))
            yield from _unless_off("inner", self._inner(work))

    def _inner(self, work: float) -> Iterator[Plan]:
        guide = self.archive.best_law
        if not self.sample.is_loose(guide.candidate.loss):
            plan = self._plan(settings.rows.exploring, settings.plans.reduced_bank, work / 2, guide)
            columns = self._focus(settings.plans.narrow) or self.columns
            if found := inner_problem(
                guide.candidate.canonical().program, columns, plan.rows, self.rng
            ):
                yield from _of_smaller_problem(plan, *found)

    def _from_origins(self, shapes: bool) -> Iterator[Plan]:
        """The standard shapes, or a fresh search, of columns that are moved nearer to zero."""
        columns = self._focus(settings.plans.narrow) or self.columns
        reduction = from_origins(columns, self.sample)
        if reduction and not self._is_lawless and (len(columns) == 1 or not shapes):
            for plan in self._reduced(reduction, settings.plans.link_work, relative=False):
                yield plan._replace(shapes_of=reduction.columns()[0] if shapes else None)

    def _by_regimes(self, work: float) -> Iterator[Plan]:
        """Where a long formula has a threshold, a fresh search on each side of it."""
        best = self.archive.best_law.candidate.program
        if best.size > settings.patience.plain_size and not self._is_lawless:
            boundary = boundary_of([best])
            plan = self._plan(2 * settings.rows.exploring, settings.plans.reduced_bank, 2 * work)
            if boundary and all(
                len(side) > 2 * settings.starts.terms and side.spread
                for side in sides(boundary, plan.rows)
            ):
                yield plan._replace(boundary=boundary, columns=self._focus(settings.plans.narrow))

    def _waves(self) -> Iterator[Plan]:
        """A scan of the residuals of each new best formula, once its plain terms are known."""
        guide = self.archive.likeliest.candidate.canonical()
        if guide.program.code not in self._scanned and not self._is_lawless_after_scan():
            self._scanned.add(guide.program.code)
            plan = self._tamed(guide, settings.plans.glance_bank, settings.plans.wave_work)
            yield plan._replace(starts=partial(with_waves, guide.program))

    def _is_lawless_after_scan(self) -> bool:
        return self._is_lawless and len(self._scanned) > 1

    def _remainder(self, work: float) -> Iterator[Plan]:
        """A search for what the plain terms of a formula leave: the tersest, then the best."""
        if self._is_lawless:
            return
        front = [self.archive.likeliest.candidate, *self.archive.near_front()]
        next_price = next(self._prices)
        guide = min(front, key=lambda candidate: candidate.score(next_price))
        guide = guide.canonical()
        plan = self._tamed(guide, settings.plans.bank, work)
        yield plan._replace(seeds=[guide], starts=partial(other_remainders, guide.program))

    def _has_plain_terms(self) -> bool:
        """Whether those of the best formula explain most of a typical row."""
        rows = self.sample.thinned(settings.rows.exploring)
        terms = plain_terms(self.archive.likeliest.candidate.canonical().program, rows)
        left = robust_regression(terms, rows).residuals
        before = np.median(np.abs(rows.target - np.median(rows.target)))
        return bool(np.median(np.abs(left)) < settings.remainders.left * before)

    def _tamed(self, guide: Candidate, bank: int, work: float) -> Plan:
        plan = self._plan(settings.remainders.rows, bank, work, self.archive.best_law)
        columns = self._focus(settings.plans.narrow)
        numbers = [column for column in columns or self.columns if column.type is Type.NUMBER]
        rows = tamed(plan.rows, numbers, plain_terms(guide.program, plan.rows))
        return plan._replace(rows=rows, is_fresh=False, columns=columns)

    def _modelling(self, reference: ReferenceModel, work: float) -> Iterator[Plan]:
        rows = reference.projection.rows.draw(settings.rows.modelling, self.rng, self.columns)
        best = [entry.candidate for entry in sorted(self.archive.front(), key=attrgetter("length"))]
        seeds = best[:3] + best[3::2]  # neighbors on the front are much alike
        work *= settings.plans.modelling_work
        plan = Plan(rows, (), settings.plans.modelling_bank, work, seeds, is_strict=True)
        yield plan._replace(columns=self._focus(settings.plans.wide), reference=reference)

    def _refining(self, work: float, is_strict: bool) -> Iterator[Plan]:
        # Where noise is large, small terms show only on many rows.
        growth = 2 if self.sample.is_loose(self.archive.best_law.candidate.loss) else 1
        rows, work = growth * settings.rows.refining, settings.plans.refining_work * work
        yield self._plan(rows, settings.plans.bank, work)._replace(
            seeds=self.archive.near_front(),
            is_fresh=False,
            is_strict=is_strict,
            columns=self._focus(settings.plans.wide),
        )

    def _by_units(self, work: float, relative: bool) -> Iterator[Plan]:
        """A plan for the smaller problem that the units imply, if they do."""
        reduction = next(self._dimensionless, None)
        if reduction and reduction.variables:
            yield from self._reduced(reduction, work, relative)

    def _by_slopes(self, work: float, only_new: bool = False) -> Iterator[Plan]:
        """A plan for a smaller problem, if the best formula shows one."""
        guide, narrower = self.archive.best_law, self._narrower
        rows = self._plan(settings.rows.exploring, 0, work, guide).rows
        reduction = narrower.choose(self._on(rows, guide), rows, self.rng)
        if reduction and (narrower.is_new(reduction) or not only_new):
            yield from self._reduced(reduction, work, relative=narrower.visit(reduction) % 2 == 1)

    def _through_links(self) -> Iterator[Plan]:
        """A close fit may imitate a law that is simple inside an exponential, say, or a root."""
        for _ in range(settings.plans.links_per_round):
            guide = self.archive.best
            if self.sample.is_loose(guide.candidate.loss) or not guide.candidate.program.args:
                return
            plan = self._plan(
                settings.rows.exploring,
                settings.plans.reduced_bank,
                settings.plans.link_work,
                guide,
            )
            if found := self._narrower.inside_a_link(self._on(plan.rows, guide), plan.rows):
                yield from _of_smaller_problem(plan, *found)

    def _by_logarithm(self, work: float) -> Iterator[Plan]:
        """A target that spans many decades may underflow to zero, which no likelihood of ratios allows."""
        plan = self._plan(settings.rows.refining, settings.plans.bank, work)
        rows = plan.rows.take(np.flatnonzero(plan.rows.target > np.finfo(float).tiny))
        logarithms = np.log(rows.target)
        if len(rows) > 2 * settings.starts.terms and logarithms.std() > settings.plans.decades and plan.rows.target.min() >= 0:
            columns = self._focus(settings.plans.narrow) or self.columns
            reduction = Reduction(ONE, tuple(columns), link=EXPONENTIAL)
            rows = Sample(reduction.sample(rows).columns, logarithms, damped(logarithms))
            yield from _of_smaller_problem(plan, reduction, rows.thinned(settings.rows.exploring))

    def _on_link(self, guide: Entry, work: float) -> Iterator[Plan]:
        """A search on the scale on which the likelihood's effects add, if it has its own."""
        if link := GENERALIZED_LINKS.get(guide.likelihood.link):
            rows = self.sample.draw(settings.rows.refining, self.rng, self.columns)
            values = _values_near(guide, rows)
            inner = link.linearized(guide.likelihood.working(rows, values), values)
            reduction = Reduction(
                ONE, tuple(self._focus(settings.plans.narrow) or self.columns), link=link
            )
            plan = Plan(rows, (guide.likelihood,), settings.plans.glance_bank, work)
            yield from _of_smaller_problem(plan, reduction, reduction.sample(inner))

    def _reduced(self, reduction: Reduction, work: float, relative: bool) -> Iterator[Plan]:
        plan = self._plan(
            settings.rows.exploring, settings.plans.reduced_bank, work, relative=relative
        )
        return _of_smaller_problem(plan, reduction, reduction.sample(plan.rows))

    def _focus(self, most: int) -> list[Column] | None:
        """The likeliest columns of a table that has more than `most`."""
        if len(self.columns) <= most:
            return None
        guide = self.archive.best.candidate.program
        return relevant_columns(self.columns, self.sample, guide, most // 2, self.rng)

    def _plan(
        self, rows: int, bank: int, work: float, guide: Entry | None = None, relative: bool = False
    ) -> Plan:
        """A fresh search of random rows, with the working weights that they have near a guide.

        Weighting even noise as if it were `relative` brings out the shape of the small values.
        """
        best, likeliest = self.archive.best_law, self.archive.likeliest
        if guide is None:
            guide = likeliest if not likeliest.is_accepted and next(self._is_bold) else best
        likelihoods = {own.kind: own for own in (guide.likelihood, self.archive.best.likelihood)}
        drawn = self.sample.draw(rows, self.rng, self.columns)
        sizes = np.abs(drawn.target * drawn.weights)
        if not guide.likelihood.is_least_squares:
            weights = guide.likelihood.working(drawn, _values_near(guide, drawn)).weights
            drawn = replace(drawn, weights=weights).weighted_rows()
        elif relative and np.median(sizes):
            drawn = drawn.relative_to(sizes + settings.plans.relative_floor * np.median(sizes))
        return Plan(drawn, tuple(likelihoods.values()), bank, work)

    def _on(self, rows: Sample, guide: Entry) -> Candidate:
        """The guide in canonical form, with about the loss that it has on these rows."""
        candidate = guide.candidate.canonical()
        return candidate.refitted(
            candidate.program, candidate.loss / self.sample.spread * rows.spread
        )


def _unless_off(kind: str, plans: Iterator[Plan]) -> Iterable[Plan]:
    return () if kind in settings.off.plans else plans


def _values_near(guide: Entry, rows: Sample) -> np.ndarray:
    """The guide's values. A constant knows less of them than the rows do, but for outliers."""
    likelihood, values = guide.likelihood, evaluate(guide.candidate.program, rows.columns)
    if guide.candidate.program.args or likelihood.discounted(rows, values).any():
        return np.where(likelihood.supports(rows, values), values, likelihood.start(rows))
    return likelihood.start(rows)


def _of_smaller_problem(plan: Plan, reduction: Reduction, rows: Sample) -> Iterator[Plan]:
    if np.isfinite(rows.columns).all() and np.isfinite(rows.target).all():
        yield plan._replace(rows=rows, reduction=reduction)
