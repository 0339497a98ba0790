"""Where children are fitted, specialized and archived. All of it happens on one sample."""

import math
from collections import Counter
from collections.abc import Iterable

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.fitter import Fit, Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.fitting.thresholds import place_thresholds
from polyfunc.language.program import PARAMETER_COST, Column, Number, Program, bits, columns_of
from polyfunc.language.rules import Rules
from polyfunc.language.scaling import free_exponents, loosen
from polyfunc.language.standard import greater, less
from polyfunc.model.candidate import Candidate, log_loss
from polyfunc.schemes.scheme import Derived
from polyfunc.search.moves.specialize import settled, specialize
from polyfunc.search.population import Population
from polyfunc.settings import settings

_RELAX = "free the exponents"
_COMPARES = bits(greater, less)


class Evaluator:
    def __init__(
        self, sample: Sample, fitter: Fitter, rules: Rules, population: Population
    ) -> None:
        self.sample, self.fitter, self.rules, self.population = sample, fitter, rules, population
        self._tried: Counter[bytes] = Counter()

    def admit(
        self,
        root: Candidate | None,
        children: Iterable[Derived],
        keep: int,
        relax: int,
        ceiling: float = math.inf,
    ) -> None:
        """Fit children briefly, specialize the best under the ceiling, and relax the very best."""
        new = [child for child in children if child.is_on and self.is_new(child.program)]
        fits = self._fitted([child.program for child in new])
        price = self.population.price(0.3)
        fits = self._with_thresholds_placed(fits, price)
        chosen: list[Candidate] = []
        for child, fit in sorted(zip(new, fits, strict=True), key=lambda p: _promise(p[1], price)):
            margin = settings.children.tolerance * fit.loss
            is_novel = all(abs(fit.loss - other.loss) > margin for other in chosen)
            if fit.loss < ceiling and is_novel and len(chosen) < keep:
                chosen.append(Candidate(settled(fit), fit.loss, child.move, root))
        self.relax(self.specialize(chosen)[:relax])

    def is_new(self, program: Program) -> bool:
        """Whether a program is worth a fit. Asking counts as trying it."""
        self._tried[program.code] += 1
        return (
            self._tried[program.code] <= settings.children.tries
            and len(program.parameters) <= settings.children.parameters
            and self.rules.may_lead_to_admission(program)
        )

    def relax(self, candidates: list[Candidate]) -> None:
        """Free all the exponents at once, then pin them again: a long jump among monomials."""
        if _RELAX in settings.off.moves:
            return
        pairs = [(candidate, self._relaxed(candidate.program)) for candidate in candidates]
        pairs = [(candidate, program) for candidate, program in pairs if self.is_new(program)]
        fits = self._fitted([program for _, program in pairs])
        self.specialize(
            [
                Candidate(settled(fit), fit.loss, _RELAX, candidate)
                for (candidate, _), fit in zip(pairs, fits, strict=True)
                if fit.loss < candidate.loss * (1 - 3 * self.population.price(0.0))
            ]
        )

    def specialize(self, candidates: list[Candidate]) -> list[Candidate]:
        """Population each candidate as its rows support it, and again more boldly simplified.

        While the law is incomplete its errors are not noise, and they make spurious detail look
        significant. The bolder version treats the sample as if it had few rows.
        """
        supported = self._simplified(candidates, len(self.sample), is_settled=False)
        self._simplified(supported, settings.children.bold_rows, is_settled=True)
        return supported

    def keep(self, candidate: Candidate) -> None:
        program = candidate.program
        is_determined = not isinstance(program, Number) and len(program.parameters) < len(
            self.sample
        )
        if candidate.loss < math.inf and is_determined and self.rules.admits(program):
            self.population.add(candidate)

    def _fitted(self, programs: list[Program]) -> list[Fit]:
        return self.fitter.fit(
            programs, self.sample, settings.children.steps, settings.children.tolerance
        )

    def _with_thresholds_placed(self, fits: list[Fit], price: float) -> list[Fit]:
        """The bank's thresholds lie on a coarse grid, so the best few get their scan at once."""
        cutting = [
            k for k, fit in enumerate(fits) if fit.start.uses & _COMPARES and fit.loss < math.inf
        ]
        best = sorted(cutting, key=lambda k: _promise(fits[k], price))[: settings.children.scans]
        placed = [place_thresholds(fits[k].program, self.sample) for k in best]
        refits = dict(zip(best, self._fitted(placed), strict=True))
        return [refits.get(k, fit) for k, fit in enumerate(fits)]

    def _simplified(
        self, candidates: list[Candidate], evidence: int, is_settled: bool
    ) -> list[Candidate]:
        programs = [candidate.program for candidate in candidates]
        results = specialize(programs, self.sample, self.fitter, evidence, is_settled=is_settled)
        simplified = [
            Candidate(program, loss, candidate.move, candidate.parent)
            for candidate, (program, loss) in zip(candidates, results, strict=True)
            if loss < math.inf
        ]
        for candidate in simplified:
            self.keep(candidate)
        return simplified

    def _relaxed(self, program: Program) -> Program:
        def is_never_negative(base: Program) -> bool:
            is_whole = self.rules.admits_part(base)  # a piece of a loop's body has no values
            return is_whole and bool(evaluate(base, self.sample.columns).min() >= 0)

        loose = loosen(program)
        plain = [c for c in columns_of(loose) if c.positive and type(c) is Column]
        wide = free_exponents(loose, plain, is_never_negative)
        fits = len(wide.parameters) <= settings.children.parameters
        return wide if fits else free_exponents(loose, [], is_never_negative)


def _promise(fit: Fit, price: float) -> float:
    """A score that leaves out the cost of parameters, most of which will be pinned."""
    return log_loss(fit.loss) + price * (fit.start.cost - PARAMETER_COST * len(fit.values))
