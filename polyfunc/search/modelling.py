"""Build models of a table that has no law: take parts away from a good one, and grow it again.

Each turn has its own price for a node. High prices perfect the short models, and low ones extend
them, so a long model is not stuck with whatever it began with.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from polyfunc.fitting.evaluation import evaluate_all
from polyfunc.fitting.fitter import Fit, Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.fitting.screen import Bank, Screen
from polyfunc.fitting.subsets import Subsets
from polyfunc.fitting.thresholds import place_thresholds
from polyfunc.kernels.fit import NATS_TO_DROP
from polyfunc.language.canonical import add, multiply
from polyfunc.language.program import Parameter, Program
from polyfunc.language.reading import printed_size
from polyfunc.language.rules import Rules
from polyfunc.model.candidate import Candidate
from polyfunc.schemes.calls import kinks
from polyfunc.schemes.scheme import Inputs
from polyfunc.search.moves.generalize import small_steps
from polyfunc.search.moves.linearization import Linearization
from polyfunc.search.moves.revise import removals
from polyfunc.search.moves.specialize import settled, specialize
from polyfunc.search.population import front_of
from polyfunc.selection.prior import WAVES
from polyfunc.selection.reference import ReferenceModel
from polyfunc.settings import settings

_MOVE = "remodel"


class ProjectionSearch:
    """An expedition on rows of a reference's projection. It keeps the best fit of each size."""

    def __init__(
        self,
        inputs: Inputs,
        screen: Screen,
        sample: Sample,
        fitter: Fitter,
        rules: Rules,
        reference: ReferenceModel,
        rng: np.random.Generator,
    ) -> None:
        self.inputs, self.sample, self.fitter, self.rules = inputs, sample, fitter, rules
        self.reference, self.rng, self._markup = reference, rng, 1.0
        bends = Bank.of(
            list(filter(rules.admits_part, kinks(inputs, settings.models.knots))), sample.columns
        )
        tame = screen.within(~WAVES)
        self.screen = replace(tame, bank=tame.bank + bends, work=screen.work)
        self._term_price = reference.price(multiply(Parameter(1.0), inputs.columns[0]))
        self._by_size = {1: Candidate.mean_of(sample)}

    def steps(self, seeds: Sequence[Candidate]) -> Iterator[None]:
        """Pause after each step. There is always another."""
        for seed in seeds:
            self._kept(seed)
            yield
        while True:
            low, high = settings.models.cheapest, settings.models.dearest
            self._markup = low * (high / low) ** self.rng.random()
            model = min(self._by_size.values(), key=self._excess)
            for _ in range(self.rng.integers(settings.models.removals + 1)):
                model = self._pruned(model) or model
            while grown := self._grown(model):
                model = grown
                yield
            yield

    def findings(self) -> list[Candidate]:
        """The best few, and some of every length."""
        self._markup = 1.0
        ranked = sorted(front_of(list(self._by_size.values()), "size"), key=self._excess)
        best, apart = settings.models.best, settings.models.others_apart
        return ranked[:best] + ranked[best::apart]

    def _excess(self, model: Candidate | Fit) -> float:
        program = model.start if isinstance(model, Fit) else model.program
        return model.loss / self.sample.resolution + self._markup * self.reference.price(program)

    def _pruned(self, model: Candidate) -> Candidate | None:
        """Without the least needed of a few random parts."""
        ways = removals(Linearization(model.program, self.sample), self.rng, settings.models.tried)
        return next(self._fitted(model, ways, math.inf), None)

    def _grown(self, model: Candidate) -> Candidate | None:
        """With a small step that pays, if one is found."""
        root = Linearization(model.program, self.sample)
        node = self._markup * self.reference.node_price
        room = self.rules.max_size - model.program.size
        steps = small_steps(root, self.inputs, self.screen, self.rng, room)
        ceiling = model.loss - node * self.sample.resolution
        children = self._fitted(model, (step.program for step in steps if step.is_on), ceiling)
        enough = self._excess(model) - node / 4
        return next((child for child in children if self._excess(child) < enough), None)

    def _fitted(
        self, root: Candidate, children: Iterable[Program], ceiling: float
    ) -> Iterator[Candidate]:
        """The best few that fit under the ceiling, each kept as it is asked for.

        Their derivations record the thousands of small steps as one.
        """
        self.fitter.work += settings.work.model_node * (root.program.size + 10)
        origin = root.parent if root.move == _MOVE else root
        children = list(filter(self.rules.may_lead_to_admission, children))
        fits = self.fitter.fit(
            children, self.sample, settings.models.steps, settings.children.tolerance
        )
        for fit in sorted(fits, key=self._excess)[: settings.models.tried]:
            if fit.loss < ceiling:
                program = place_thresholds(settled(fit), self.sample)
                if kept := self._kept(Candidate(program, fit.loss, _MOVE, origin)):
                    yield kept

    def _kept(self, model: Candidate) -> Candidate | None:
        """The model without the constants that do not earn their price, if the rules admit it."""
        term = self._markup * self._term_price
        left = min(model.loss / self.sample.resolution, 1.0)
        evidence = max(2 * NATS_TO_DROP * left / term, settings.models.fewest_rows)
        ((program, loss),) = specialize([model.program], self.sample, self.fitter, evidence)
        if loss == math.inf or not self._admits(program):
            return None
        model, known = Candidate(program, loss, model.move, model.parent), self._by_size
        if program.size not in known or loss < known[program.size].loss:
            known[program.size] = model
        return model

    def _admits(self, program: Program) -> bool:
        is_short = printed_size(program) <= self.rules.max_size
        return (
            is_short
            and self.rules.admits(program)
            and self.reference.projection.probes.admit(program)
        )


def linear_models(reference: ReferenceModel, rules: Rules) -> list[Candidate]:
    """The sums of straight terms that are nearest to the surface, one for each number of terms."""
    projection = reference.projection.rows
    bodies = list(filter(rules.admits_part, reference.terms))
    terms = [multiply(Parameter(0.0), body) for body in bodies]
    values, weights = evaluate_all(bodies, projection.columns), projection.unit_weights
    centred = values - np.average(values, axis=1, weights=weights**2)[:, None]
    subsets = Subsets(
        centred * weights, projection.residuals(projection.mean), np.zeros(len(terms))
    )
    chosen = subsets.beam(rules.max_size // 3, settings.models.beam)
    sums = (add(Parameter(0.0), *[terms[index] for index in subset]) for subset in chosen)
    return [Candidate(program, math.inf, "linear model") for program in sums]
