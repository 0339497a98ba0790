"""A whole search within a template: the usual loop and archive, with sweeps for local searches."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from polyfunc.language.program import LOOKUPS, Call
from polyfunc.language.restrictions import Restrictions
from polyfunc.language.rules import Rules
from polyfunc.language.template import Template
from polyfunc.model.candidate import Candidate
from polyfunc.model.problem import Problem
from polyfunc.search.bank import FullSearch
from polyfunc.search.planner import Planner
from polyfunc.search.plans.plan import Drafter, Plan
from polyfunc.search.strategy import Search
from polyfunc.settings import settings
from polyfunc.templates.backfitting import TemplateSpace
from polyfunc.templates.identification import simplest
from polyfunc.templates.starts import plain_starts


class TemplateSearch(Search):
    """Its archive admits only formulas that have the template's skeleton."""

    def __init__(self, problem: Problem, full_search: FullSearch, template: Template) -> None:
        if problem.robust_errors and template.skeleton.uses & LOOKUPS:
            raise ValueError("Constants for each level cannot be fitted with robust_errors.")
        rules = _rules_for_wholes(problem.rules, template)
        super().__init__(replace(problem, rules=rules), full_search)
        self.space = space = TemplateSpace(
            full_search, rules, self.ranking, template, _rules_for_parts(problem.rules, template)
        )
        likelihood = problem.noise.first
        drawn = self.sample.thinned(settings.rows.exploring)
        rows = likelihood.working(drawn, likelihood.start(drawn)).weighted_rows()
        fillings = [simplest(start, rows, self._fitter) for start in plain_starts(template, rows)]
        starts = [space.candidate(each, rows, None) for each in fillings if each.loss < math.inf]
        if not starts:
            raise ValueError("Found no parts with which the template is defined on every row.")
        self._enter(starts)
        self._planner = _SweepPlanner(self._drafter, starts, len(template.parts))


class _SweepPlanner(Planner):
    def __init__(self, drafter: Drafter, starts: list[Candidate], parts: int) -> None:
        super().__init__(drafter, starts, iter(()), [])
        self._first_work = parts * settings.templates.work

    def reference(self) -> None:
        """The user has said that there is a law, so no smooth surface competes."""

    def last_checks(self) -> Iterator[Plan]:
        """The search of each part has made its own."""
        return iter(())

    def _rounds(self) -> Iterator[Plan]:
        """Ever longer sweeps: from the plain starts, and in between from the best formula."""
        for stage in count():
            growth = settings.plans.growth ** min(stage, settings.plans.growing_rounds)
            plan = self._draft.plan(settings.rows.refining, 0, self._first_work * growth)
            if self._archive and stage % settings.templates.restart:
                yield plan._replace(seeds=[self._archive.best.candidate], is_fresh=False)
            else:
                yield plan._replace(seeds=self.starts)


def _rules_for_parts(rules: Rules, template: Template) -> Rules:
    """The calls share the room that the skeleton leaves, so that all their findings fit in it."""
    room = rules.max_size - template.skeleton.size + sum(slot.size for _, slot in template.slots)
    return replace(rules.for_parts(), max_size=room // len(template.slots))


def _rules_for_wholes(rules: Rules, template: Template) -> Rules:
    """The skeleton may call any function, and nest them as it likes."""
    skeleton = template.skeleton
    called = [node.primitive for node in skeleton.nodes() if isinstance(node, Call)]
    return replace(
        rules,
        max_nesting=rules.max_nesting + skeleton.nesting,
        primitives=tuple(dict.fromkeys([*rules.primitives, *called])),
        restrictions=replace(rules.restrictions or Restrictions(), template=template),
    )
