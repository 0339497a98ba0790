"""A local search that takes the parts of a template in turn, and holds the others as it does."""

import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from polyfunc.fitting.sample import Sample
from polyfunc.language.parser import canonical_form
from polyfunc.language.program import Parameter, Product, Program
from polyfunc.language.reading import arrange
from polyfunc.language.rules import Rules
from polyfunc.language.template import Template
from polyfunc.model.candidate import UNNAMED, Candidate, Form, log_loss
from polyfunc.model.problem import Problem
from polyfunc.search.bank import FullSearch
from polyfunc.search.local import LocalSearch, SearchSpace
from polyfunc.search.planner import Plan
from polyfunc.search.strategy import Search
from polyfunc.selection.prior import form_cost
from polyfunc.settings import settings
from polyfunc.templates.joint import Filling, fitted, rows_for, specialized
from polyfunc.templates.starts import flexible


@dataclass(frozen=True)
class TemplateSpace(SearchSpace):
    """The `rules` are for wholes, and `part_rules` for the search of each part."""

    template: Template
    part_rules: Rules

    def local_search(self, plan: Plan) -> LocalSearch:
        return Backfitting(self, plan)

    def cost(self, template: Template, rows: Sample) -> float:
        """The skeleton was given, so only the parts have a prior cost."""
        return sum(
            form_cost(part.body, self.part_rules, rows_for(name, template, rows))
            for name, part in template.parts.items()
        )

    def candidate(self, filling: Filling, rows: Sample, parent: Candidate | None) -> Candidate:
        """The whole, with its parts in the order in which they are read."""
        template, form = filling.template, Form(UNNAMED, self.cost(filling.template, rows))
        written = template.with_bodies({n: arrange(p.body) for n, p in template.parts.items()})
        return Candidate(self._with_units(written).whole, filling.loss, "fill in", parent, form)

    def _with_units(self, template: Template) -> Template:
        """The constants that units need go in the parts, where the skeleton has no room for them."""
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
        self._fillings: dict[bytes, Filling] = {}

    def steps(self) -> Iterator[None]:
        rows, fitter = self.plan.rows, self._fitter
        fitter.work += settings.work.local_search
        seeds = {
            seed: (template, flexible(template, rows, fitter))
            for seed in self.plan.seeds
            if (template := self._template_of(seed))
        }
        self._parent = min(seeds, key=lambda seed: seeds[seed][1].loss)
        plain, (context, loss) = seeds[self._parent]
        if loss == math.inf:
            return
        yield
        names = self._rng.permutation(list(plain.parts)).tolist()
        bodies: dict[str, list[Program]] = {}
        for name in names:
            bodies[name] = yield from self._searched(name, context, plain.parts[name].body)
            fits = [fitted(context.with_bodies({name: b}), rows, fitter) for b in bodies[name]]
            context = min(fits, key=self._length).template
            # Others have adapted to the choice, so the next part is searched from them.
            yield
        for name in names:
            self._try(context, name, bodies[name])
            context = min(self._fillings.values(), key=self._length).template
            yield

    def findings(self) -> list[Candidate]:
        """The best few, and the best of each smaller size that fits better than all below it."""
        ranked = sorted((f for f in self._fillings.values() if f.loss < math.inf), key=self._length)
        wholes = [self.space.candidate(f, self.plan.rows, self._parent) for f in ranked]
        return [c for c in wholes if self.space.ranking.check.admits(c.program)][
            : settings.templates.reported
        ]

    def _template_of(self, seed: Candidate) -> Template | None:
        found = self.space.template.matched(seed.program)
        return found and found.with_bodies(
            {n: canonical_form(p.body) for n, p in found.parts.items()}
        )

    def _searched(
        self, name: str, context: Template, known: Program
    ) -> Generator[None, None, list[Program]]:
        """Search for one part, and return the bodies that are worth a joint fit."""
        table, rules = rows_for(name, context, self.plan.rows), self.space.part_rules
        if not (len(table) and 0 < table.spread < math.inf):
            return [known]
        formals = list(context.parts[name].formals)
        problem = Problem(formals, table, rules, seed=int(self._rng.integers(2**31)))
        seeds = [] if self.plan.is_fresh else [Candidate(known, math.inf, "seed")]
        search, counted = Search(problem, FullSearch.of(formals, table, rules), seeds), 0.0
        for _ in search.steps(self.plan.work / len(context.parts)):
            self._fitter.work, counted = self._fitter.work + search.work - counted, search.work
            yield
        entries = [
            *sorted(search.archive, key=attrgetter("as_law"))[: settings.templates.rivals],
            *search.archive.front(),
        ]
        found = [entry.candidate.canonical().program for entry in entries]
        return list(dict.fromkeys([*found, known]))

    def _try(self, context: Template, name: str, bodies: Sequence[Program]) -> None:
        for body in bodies:
            filling = specialized(context.with_bodies({name: body}), self.plan.rows, self._fitter)
            code = filling.template.whole.code
            self._fillings[code] = min(
                filling, self._fillings.get(code, filling), key=attrgetter("loss")
            )

    def _length(self, filling: Filling) -> float:
        """Schwarz's criterion with the parts' costs, which is enough to steer by."""
        rows, bodies = len(self.plan.rows), [part.body for part in filling.template.parts.values()]
        constants = sum(len(body.parameters) for body in bodies)
        fit = rows * log_loss(filling.loss) + constants * math.log(rows)
        return fit / 2 + sum(body.cost for body in bodies)
