"""A local search that takes the parts of a template in turn, and holds the others as it does."""

import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter

import numpy as np

from polyfunc.fitting.sample import Sample
from polyfunc.language.parser import canonical_form
from polyfunc.language.program import Parameter, Product, Program
from polyfunc.language.reading import arrange, conventional
from polyfunc.language.rules import Rules
from polyfunc.language.template import Template
from polyfunc.model.candidate import UNNAMED, Candidate, Form, log_loss
from polyfunc.model.problem import Problem
from polyfunc.search.bank import FullSearch
from polyfunc.search.local import LocalSearch, SearchSpace
from polyfunc.search.plans.plan import Plan
from polyfunc.search.strategy import Search
from polyfunc.selection.prior import form_cost
from polyfunc.settings import settings
from polyfunc.templates.identification import identified, simplest
from polyfunc.templates.joint import Filling, arguments_of, fitted, rows_for, specialized
from polyfunc.templates.starts import flexible


@dataclass(frozen=True)
class TemplateSpace(SearchSpace):
    """The `rules` are for wholes, and `part_rules` for the search of each part."""

    template: Template
    part_rules: Rules

    def local_search(self, plan: Plan) -> LocalSearch:
        return Backfitting(self, plan)

    def candidate(self, filling: Filling, rows: Sample, parent: Candidate | None) -> Candidate:
        """The whole as it is read. The skeleton was given, so only the parts have a prior cost."""
        template, loss = filling
        cost = sum(
            form_cost(part.body, self.part_rules, arguments_of(name, template, rows))
            for name, part in template.parts.items()
        )
        written = self._with_units(template.rewritten(arrange))
        return Candidate(written.whole, loss, "fill the template", parent, Form(UNNAMED, cost))

    def _with_units(self, template: Template) -> Template:
        """The constants that units need go in the parts, since the skeleton has no room."""
        if dimensions := self.rules.dimensions:
            scaled = (
                template.with_bodies({name: Product((Parameter(1.0), part.body))})
                for name, part in template.parts.items()
            )
            for trial in (template, *scaled):
                if repaired := trial.matched(dimensions.repaired(trial.whole)):
                    return repaired
        return template


class Backfitting(LocalSearch):
    """A sweep through the parts, from the best of the plan's seeds.

    Parts that await their turn are made flexible, so that their faults are not taken for the shape
    of another. In the end the parts' findings are tried in one another's company.
    """

    space: TemplateSpace

    def __init__(self, space: TemplateSpace, plan: Plan) -> None:
        super().__init__(space, plan)
        self._rng = np.random.default_rng(plan.seed)
        self._parent: Candidate | None = None
        self._fillings: list[Filling] = []

    def steps(self) -> Iterator[None]:
        rows, fitter = self.plan.rows, self._fitter
        fitter.work += settings.work.local_search
        seeds = [
            (flexible(plain, rows, fitter), plain, seed)
            for seed in self.plan.seeds
            if (written := self.space.template.matched(seed.program))
            for plain in [written.rewritten(canonical_form)]
        ]
        (context, _), plain, self._parent = min(seeds, key=lambda seed: seed[0].loss)
        bodies = {name: [part.body] for name, part in plain.parts.items()}
        names = self._rng.permutation(list(bodies)).tolist()
        for name in names:
            yield
            found = yield from self._searched(name, context, plain.parts[name].body)
            bodies[name] = list(dict.fromkeys([*found, *bodies[name]]))
            fits = (fitted(context.with_bodies({name: b}), rows, fitter) for b in bodies[name])
            # With no arbitrary offset or scale left in this part, the others are at their plainest.
            context = identified(min(fits, key=self._length), [name], rows, fitter).template
            # Time may run out before the other parts have had their turn.
            plain = plain.with_bodies({name: context.parts[name].body})
            self._fillings.append(specialized(plain, rows, fitter))
        for name in names:
            trials = (context.with_bodies({name: body}) for body in bodies[name])
            self._fillings += [specialized(trial, rows, fitter) for trial in trials]
            context = min(self._fillings, key=self._length).template
            yield

    def findings(self) -> list[Candidate]:
        """The best few that keep to the user's rules."""
        ranked = sorted(self._fillings, key=self._length, reverse=True)
        distinct = {each.template.whole.code: each for each in ranked if each.loss < math.inf}
        wholes = (
            self.space.candidate(self._conventional(filling), self.plan.rows, self._parent)
            for filling in sorted(distinct.values(), key=self._length)
        )
        admitted = (whole for whole in wholes if self.space.ranking.check.admits(whole.program))
        return list(islice(admitted, settings.templates.reported))

    def _searched(
        self, name: str, context: Template, known: Program
    ) -> Generator[None, None, Sequence[Program]]:
        """Search for one part, and return the bodies that are worth a joint fit."""
        table, rules = rows_for(name, context, self.plan.rows), self.space.part_rules
        if not (len(table) and table.spread < math.inf):
            return []
        formals = list(context.parts[name].formals)
        problem = Problem(
            formals, table, rules, seed=int(self._rng.integers(2**31)), by_level=False
        )
        seeds = [] if self.plan.is_fresh else [Candidate(known, math.inf, "seed")]
        search, counted = Search(problem, FullSearch.of(formals, table, rules), seeds), 0.0
        for _ in search.steps(self.plan.work / len(context.parts)):
            self._fitter.work, counted = self._fitter.work + search.work - counted, search.work
            yield
        best = sorted(search.archive, key=attrgetter("as_law"))[: settings.templates.rivals]
        return [entry.candidate.canonical().program for entry in (*best, *search.archive.front())]

    def _conventional(self, filling: Filling) -> Filling:
        """With its parts written as a person would, unless that makes it worse."""
        rows, fitter = self.plan.rows, self._fitter
        usual = simplest(filling.template.rewritten(conventional), rows, fitter, shorten=False)
        own = simplest(filling.template, rows, fitter)
        is_as_good = self._length(usual, with_form=False) < self._length(own, with_form=False) + 1
        return usual if is_as_good else own

    def _length(self, filling: Filling, with_form: bool = True) -> float:
        """Schwarz's criterion with the parts' costs, which is enough to steer by."""
        rows, bodies = len(self.plan.rows), [part.body for part in filling.template.parts.values()]
        constants = sum(len(body.parameters) for body in bodies)
        fit = rows * log_loss(filling.loss) + constants * math.log(rows)
        return fit / 2 + with_form * sum(body.cost for body in bodies)
