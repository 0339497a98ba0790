"""Plans that give constants a value for each level of a category."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from operator import attrgetter

import numpy as np

from polyfunc.fitting.evaluation import evaluate_all
from polyfunc.language.program import LOOKUPS, Column, columns_of, lookups_of, population_of
from polyfunc.language.types import Type
from polyfunc.model.candidate import Candidate
from polyfunc.search.moves.levels import gain_from_levels, is_property
from polyfunc.search.plans.plan import Drafter, Plan
from polyfunc.selection.entry import Entry
from polyfunc.settings import settings


class LevelPlans:
    def __init__(self, drafter: Drafter, categories: list[Column]) -> None:
        self._draft, self._archive, self._sample = drafter, drafter.archive, drafter.sample
        self._categories = categories
        self._freed: set[Hashable] = set()

    def are_curves_on_one_grid(self) -> bool:
        """Whether the levels of some category are curves, all measured at the same few points."""
        return any(
            len(np.unique(self._sample.columns[variable.index])) <= len(self._sample) / 2
            for variable in filter(None, map(self._variable, self._categories))
        )

    def shapes(self) -> Iterator[Plan]:
        """The standard shapes with constants for each level, once for each kind of noise."""
        for category in self._categories[: settings.levels.categories]:
            guide = self._archive.best
            if not guide.candidate.program.uses & LOOKUPS:  # its noise is what levels differ by
                guide = guide._replace(likelihood=self._draft.criterion.noise.first)
            key = category.index, guide.likelihood.kind
            if key not in self._freed and (variable := self._variable(category)):
                self._freed.add(key)
                plan = self._draft.plan(settings.rows.shapes, 0, settings.levels.shape_work, guide)
                yield plan._replace(shapes_of=variable, levels_of=category)

    def freeing(self, work: float) -> Iterator[Plan]:
        """Free the constants of the front's formulas, and then look for a better common form."""
        for category in self._likeliest_categories():
            guide = self._archive.best
            keyed = {
                (category.index, root.program.code, guide.likelihood.kind): root
                for root in self._roots(category)
            }
            if seeds := [root for key, root in keyed.items() if key not in self._freed]:
                self._freed |= keyed.keys()
                plan = self._draft.plan(settings.rows.shapes, 0, settings.levels.work, guide)
                yield plan._replace(seeds=seeds, levels_of=category)
        if self._archive.best.candidate.program.uses & LOOKUPS and not self._draft.is_lawless:
            yield self._aligned(self._archive.best, work)
        yield from self.shapes()

    def _variable(self, category: Column) -> Column | None:
        """The column of which each level's rows are a curve, if no other varies within levels."""
        moving = (c for c in self._draft.columns if not is_property(c, category, self._sample))
        only, other = next(moving, None), next(moving, None)
        return only if type(only) is Column and only.type is Type.NUMBER and not other else None

    def _roots(self, category: Column) -> list[Candidate]:
        """Of the formulas with no table that do not read it, the best, and the best short ones.

        The best few with its tables come first, since work may have run out before all their
        constants had a turn.
        """
        ranked = sorted(self._archive, key=attrgetter("as_law"))
        grouped = [
            entry.candidate
            for entry in ranked
            if {node.column for node in lookups_of(entry.candidate.program)} == {category}
        ]
        of_size: dict[int, Candidate] = {}
        for entry in sorted(self._archive, key=attrgetter("length", "as_law")):
            root = entry.candidate
            if not root.program.uses & LOOKUPS and category not in columns_of(root.program):
                of_size.setdefault(root.program.size, root)
        short = [root for size, root in of_size.items() if size <= settings.levels.longest_form]
        roots = dict.fromkeys([*list(of_size.values())[:1], *short])
        count = 1 if self._draft.is_lawless else settings.levels.roots
        return grouped[: settings.levels.children] + list(roots)[:count]

    def _aligned(self, guide: Entry, work: float) -> Plan:
        """A search of the rows as they would be if the levels did not differ."""
        program = guide.candidate.program
        category = lookups_of(program)[0].column
        plan = self._draft.plan(settings.rows.shapes, settings.plans.bank, 2 * work, guide)
        own, common = evaluate_all([program, population_of(program)], plan.rows.columns)
        rows = replace(plan.rows, target=plan.rows.target - own + common)
        columns = self._draft.narrow_columns()
        others = [column for column in columns if not is_property(column, category, self._sample)]
        seeds = [guide.candidate.canonical()]
        return plan._replace(rows=rows, seeds=seeds, columns=others, levels_of=category)

    def _likeliest_categories(self) -> list[Column]:
        """Those whose levels are curves, and those that the best formula is most in want of."""
        curves = [category for category in self._categories if self._variable(category)]
        gains = {
            category: gain_from_levels(self._archive.best, category, self._sample)
            for category in self._categories
            if category not in curves and len(category.levels) >= settings.levels.fewest
        }
        wanted = [c for c in gains if gains[c] > settings.levels.least_gain]
        wanted.sort(key=gains.__getitem__, reverse=True)
        return [*curves, *wanted][: settings.levels.categories]
