"""One stretch of the search, on one sample of rows with one bank."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain, cycle, zip_longest

import numpy as np

from polyfunc.fitting.fitter import Fit, Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.fitting.screen import Screen
from polyfunc.language.algebra import rearrangements
from polyfunc.language.program import PARAMETER_COST, Parameter, Program, columns_of
from polyfunc.language.rules import Rules
from polyfunc.language.scaling import free_exponents, loosen
from polyfunc.schemes import SCHEMES
from polyfunc.schemes.scheme import Derived, Inputs
from polyfunc.search.archive import Archive, Candidate
from polyfunc.search.generalize import Linearization, generalizations
from polyfunc.search.revise import revisions
from polyfunc.search.specialize import settled, specialize
from polyfunc.tuning import T

_MOST_PARAMETERS = 26


class Expedition:
    def __init__(
        self,
        inputs: Inputs,
        sample: Sample,
        screen: Screen,
        fitter: Fitter,
        rules: Rules,
        rng: np.random.Generator,
    ) -> None:
        self.inputs, self.sample, self.screen = inputs, sample, screen
        self.fitter, self.rules, self.rng = fitter, rules, rng
        self.archive = Archive()
        self.archive.add(Candidate(Parameter(sample.mean), sample.spread, "mean"))
        self.price = 3 / len(sample)
        self._tried: set[bytes] = set()

    def steps(self, seeds: list[Candidate], with_starts: bool) -> Iterator[None]:
        """Search, pausing after each step so that the caller can stop it."""
        self._carry_over(seeds)
        yield
        batches = (scheme.starts(self.inputs, self.sample, self.screen) for scheme in SCHEMES[::-1])
        for batch in chain.from_iterable(zip_longest(*batches)) if with_starts else ():
            if batch and not self.archive.best(0).is_exact:
                self._admit(
                    None,
                    [Derived(move, loosen(program)) for move, program in batch],
                    T("nstart", 4),
                    T("nstartel", 2),
                )
                yield
        for share in cycle(T("shares", (1.0, 0.5, 2.0, 0.0))):
            root = self.archive.next_root(max(share * self._slope(), self.price))
            if root is None or self.archive.best(0).is_exact:
                return
            self._transform(root)
            yield

    def findings(self) -> list[Candidate]:
        """The front. An exact program on it is first shortened for as long as that works."""
        shortened = None
        while (exact := self.archive.front()[-1]).is_exact and exact is not shortened:
            shortened = exact
            self._rearrange(exact)
            self._admit(exact, revisions(Linearization(exact.program, self.sample)), 3, 0)
        return self.archive.front()

    def _slope(self) -> float:
        """What a nat of cost has bought so far."""
        best = self.archive.best(max(self.price, 0.02))
        return (math.log(self.sample.spread + 1e-24) - best.log_loss) / (best.program.cost + 10)

    def _carry_over(self, seeds: list[Candidate]) -> None:
        results = specialize([s.program for s in seeds], self.sample, self.fitter, len(self.sample))
        for seed, (program, loss) in zip(seeds, results, strict=True):
            self._keep(seed.refitted(program, loss))

    def _transform(self, root: Candidate) -> None:
        linearization = Linearization(root.program, self.sample)
        if not np.isfinite(linearization.residuals).all():
            return
        if not root.is_exact:
            children = generalizations(linearization, self.screen, self.rng)
            self._admit(root, children, T("nspec", 7), T("nel", 3), root.loss)
        self._admit(root, revisions(linearization), T("nrev", 3), T("nrevel", 1))
        self._rearrange(root)
        self._relax([root])

    def _rearrange(self, root: Candidate) -> None:
        programs = [p for p in rearrangements(root.program) if p.code != root.program.code]
        programs.sort(key=lambda program: program.cost)
        self._specialize(
            [Candidate(p, root.loss, "rearrange", root) for p in programs[:3] if self._is_new(p)]
        )

    def _is_new(self, program: Program) -> bool:
        if program.code in self._tried or not self.rules.admits(program, slack=1.6):
            return False
        self._tried.add(program.code)
        return len(program.parameters) <= _MOST_PARAMETERS

    def _admit(
        self,
        root: Candidate | None,
        children: Iterable[Derived],
        count: int,
        relaxed: int,
        ceiling: float = math.inf,
    ) -> None:
        """Fit the children briefly, and refine the best `count` of those under the ceiling."""
        new = [child for child in children if self._is_new(child.program)]
        fits = self.fitter.fit([child.program for child in new], self.sample, T("steps", 14), 2e-3)
        price = max(T("admit", 0.3) * self._slope(), self.price)
        ranked = sorted(
            (
                (math.log(fit.loss + 1e-24) + price * _bare_cost(fit), index)
                for index, fit in enumerate(fits)
                if fit.loss < ceiling
            )
        )
        chosen, losses = [], []
        for _, index in ranked:
            loss = fits[index].loss
            if all(abs(loss - other) > 2e-3 * loss for other in losses) and len(chosen) < count:
                losses.append(loss)
                chosen.append(Candidate(settled(fits[index]), loss, new[index].move, root))
        refined = self._specialize(chosen)
        self._relax(refined[:relaxed])

    def _relax(self, candidates: list[Candidate]) -> None:
        """Free all the exponents at once, then pin them again: a long jump among monomials."""
        relaxed = []
        for candidate in candidates:
            loose = loosen(candidate.program)
            used = [column for column in columns_of(loose) if column.positive]
            program = free_exponents(loose, used)
            if len(program.parameters) > _MOST_PARAMETERS:
                program = free_exponents(loose, [])
            if program.code not in self._tried and len(program.parameters) <= _MOST_PARAMETERS:
                self._tried.add(program.code)
                relaxed.append((candidate, program))
        fits = self.fitter.fit(
            [program for _, program in relaxed], self.sample, T("el_steps", 25), 2e-3
        )
        self._specialize(
            [
                Candidate(settled(fit), fit.loss, "free the exponents", candidate)
                for (candidate, _), fit in zip(relaxed, fits, strict=True)
                if fit.loss < candidate.loss * (1 - T("el_gain", 3) * self.price)
            ]
        )

    def _specialize(self, candidates: list[Candidate]) -> list[Candidate]:
        """Archive each candidate as its rows support it, and again more boldly simplified.

        While the law is incomplete its errors are not noise, and they make spurious detail look
        significant. The bolder version treats the sample as if it had few rows.
        """
        kept: list[Candidate] = []
        for evidence in (len(self.sample), T("loose", 12)):
            programs = [candidate.program for candidate in candidates]
            results = specialize(programs, self.sample, self.fitter, evidence)
            candidates = [
                self._keep(Candidate(program, loss, candidate.move, candidate.parent))
                for candidate, (program, loss) in zip(candidates, results, strict=True)
                if loss < math.inf
            ]
            kept = kept or candidates
        return kept

    def _keep(self, candidate: Candidate) -> Candidate:
        program = candidate.program
        determined = len(program.parameters) < len(self.sample)
        if candidate.loss < math.inf and determined and self.rules.admits(program):
            self.archive.add(candidate)
        return candidate


def _bare_cost(fit: Fit) -> float:
    """The cost without the parameters, most of which specialization will remove."""
    return fit.start.cost - PARAMETER_COST * len(fit.values)
