"""Give a formula's constants a value for each level of a category, one constant at a time."""

import math
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from polyfunc.fitting.fitter import Fitter
from polyfunc.language.canonical import terms_of
from polyfunc.language.program import Column, Lookup, Parameter, Program, columns_of, lookups_of
from polyfunc.language.reading import arrange
from polyfunc.model.candidate import UNNAMED, Candidate, Form
from polyfunc.model.fit import Fitted, maximize
from polyfunc.model.levels import MixedModel
from polyfunc.model.likelihood import Likelihood
from polyfunc.model.pooling import work_of_step
from polyfunc.search.moves.levels import (
    by_properties,
    fitted_level_by_level,
    named,
    with_new_constants,
    with_one_shared,
)
from polyfunc.search.moves.tiers import cost_of_tiers, in_tiers
from polyfunc.selection.criterion import Criterion
from polyfunc.selection.prior import cost_of_choice, form_cost
from polyfunc.settings import settings
from polyfunc.stats.constants import Constants
from polyfunc.stats.linearization import invert

_SAME_SLOPES = 1e-7  # a new constant whose effect is this near to others' adds nothing
_STEPS_PER_LENGTH = 2  # the work of the criterion, in steps of a fit


class _Proposal(NamedTuple):
    """A program to fit. The cost of its `form` is that of all but its lookups."""

    program: Program
    form: Form
    root: Candidate
    expected_length: float = math.inf


class _Measured(NamedTuple):
    fitted: Fitted
    form: Form
    root: Candidate
    length: float


class LevelSearch:
    """A beam search, in which score tests propose the constants and the criterion disposes."""

    def __init__(
        self, category: Column, criterion: Criterion, likelihood: Likelihood, fitter: Fitter
    ) -> None:
        self._category, self._criterion, self._sample = category, criterion, criterion.sample
        self._likelihood, self._fitter = likelihood, fitter
        self._found: dict[bytes, _Measured] = {}
        self._tried: set[bytes] = set()

    def steps(self, roots: Iterable[Candidate], variable: Column | None) -> Iterator[None]:
        """Pause after each fit. The `variable` is that of the standard shapes, if they apply."""
        yield from self._freeing(roots)
        least = min((self._sample.loss(f.fitted.predicted) for f in self._leaders()), default=1.0)
        if variable and least > settings.levels.unshared * self._sample.spread:
            yield from self._from_single_levels(variable)
        for leader in self._leaders()[: settings.levels.children]:
            yield from self._simplify(leader)
        for leader in self._leaders()[:1]:
            if lookups_of(leader.fitted.program) and (
                tied := in_tiers(leader.fitted, self._sample)
            ):
                self._measured(_Proposal(tied, leader.form, leader.root))

    def _freeing(self, roots: Iterable[Candidate]) -> Iterator[None]:
        """Begin with formulas that all the levels share."""
        beam = [found for root in roots for found in self._measured(self._start(root))]
        share = min(settings.levels.beam_rows / len(self._sample), 1)
        for widest in settings.levels.beam:
            width = max(round(share * widest), settings.levels.children)
            proposals = [child for parent in beam for child in self._children(parent)]
            beam = []
            for proposal in sorted(proposals, key=attrgetter("expected_length"))[:width]:
                if proposal.program.code not in self._tried:
                    beam += self._measured(proposal)
                yield

    def _from_single_levels(self, variable: Column) -> Iterator[None]:
        """Begin with the standard shapes that fit single levels, which may share no curve."""
        problem = self._sample, self._criterion.rules, self._fitter
        for found in fitted_level_by_level(variable, self._category, *problem):
            if found and found.form and found.parent:
                self._measured(_Proposal(found.program, found.form, found.parent))
            yield

    def findings(self) -> list[Candidate]:
        candidates = []
        for fitted, form, root, _ in self._leaders():
            program = named(fitted.program)
            loss, full = self._sample.loss(fitted.predicted), self._full_form(program, form)
            move = f"let constants vary by {self._category.name}"
            found = Candidate(program, loss, move, root.canonical(), full)
            candidates.append(found if form.name or lookups_of(program) else found.canonical())
        return candidates

    def _leaders(self) -> list[_Measured]:
        return sorted(self._found.values(), key=attrgetter("length"))[: settings.levels.reported]

    def _start(self, root: Candidate) -> _Proposal:
        if root.form and lookups_of(root.program):
            cost = root.form.cost - self._cost_of_lookups(root.program)
            return _Proposal(root.program, root.form._replace(cost=cost), root)
        if root.form:
            return _Proposal(arrange(root.program), root.form, root)
        # Levels that are measured at the same points tell no more of the form than one level does.
        read = [column.index for column in columns_of(root.program)]
        _, distinct = np.unique(self._sample.columns[read], axis=1, return_index=True)
        cost = form_cost(root.program, self._criterion.rules, self._sample.take(distinct))
        return _Proposal(arrange(root.program), Form(UNNAMED, cost), root)

    def _children(self, parent: _Measured) -> list[_Proposal]:
        """With one more constant freed, of those that it has or could have: the most promising."""
        (program, likelihood, predicted), prior = parent.fitted, settings.levels
        children = []
        for variant, new in [(program, None), *with_new_constants(program)]:
            self._fitter.work += work_of_step(variant, self._sample)
            model = MixedModel(variant, likelihood, self._sample, predicted, self._category)
            nodes, extra = model.constants.nodes, prior.cost_of_new if new else 0.0
            if new and invert(model.slopes, _SAME_SLOPES).blind.size:
                continue
            form = parent.form._replace(cost=parent.form.cost + extra)
            for node, gain in zip(nodes, model.score_tests() - extra - prior.cost, strict=True):
                if (
                    gain > 0
                    and isinstance(node, Parameter)
                    and (new is None or node is new)
                    and _may_vary(node, variant)
                ):
                    freed = [Lookup(node, self._category) if n is node else n for n in nodes]
                    child = named(model.constants.replaced(freed))
                    children.append(_Proposal(child, form, parent.root, parent.length - gain))
        children = [child for child in children if child.program.code not in self._tried]
        return sorted(children, key=attrgetter("expected_length"))[: prior.children]

    def _simplify(self, parent: _Measured) -> Iterator[None]:
        """Replace tables by one value, or by a formula in a property, for as long as that pays."""
        program, form, root = parent.fitted.program, parent.form, parent.root
        simpler = [_Proposal(shared, form, root) for shared in with_one_shared(program)]
        simpler += [
            _Proposal(explained, form._replace(cost=form.cost + cost), root)
            for explained, cost in by_properties(program, self._criterion.columns, self._sample)
        ]
        best = parent
        for proposal in simpler:
            best = min([best, *self._measured(proposal)], key=attrgetter("length"))
            yield
        if best is not parent:
            yield from self._simplify(best)

    def _measured(self, proposal: _Proposal) -> list[_Measured]:
        program, form, root, _ = proposal
        if len(Constants(program)) >= len(self._sample) / 2:
            return []
        self._tried.add(program.code)
        limits = settings.levels.steps, settings.levels.tolerance
        fitted = maximize(program, self._sample, self._likelihood, self._fitter, *limits)
        if fitted is None:
            return []
        self._fitter.work += _STEPS_PER_LENGTH * work_of_step(program, self._sample)
        length = self._criterion.length(fitted, self._full_form(program, form)).total
        if not math.isfinite(length):
            return []
        found = _Measured(fitted, form, root, length)
        earlier = self._found.get(program.code, found)
        self._found[program.code] = min(found, earlier, key=attrgetter("length"))
        return [found]

    def _full_form(self, program: Program, form: Form) -> Form:
        return form._replace(cost=form.cost + self._cost_of_lookups(program))

    def _cost_of_lookups(self, program: Program) -> float:
        if not (lookups := lookups_of(program)):
            return 0.0
        of_category = cost_of_choice(self._category) + cost_of_tiers(lookups[0].tiers)
        return len(lookups) * settings.levels.cost + of_category


def _may_vary(constant: Parameter, program: Program) -> bool:
    """A long formula's constants mean nothing one by one, and nor would tables of them.

    So only its baseline may differ between levels.
    """
    is_baseline = any(term is constant for term in terms_of(program))
    return program.size <= settings.levels.longest_form or (is_baseline and not lookups_of(program))
