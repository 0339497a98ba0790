"""The local search for laws: pick a root, transform it, keep its best children, and repeat."""

from collections.abc import Iterator, Sequence
from itertools import chain, cycle, islice, zip_longest

import numpy as np

from polyfunc.fitting.screen import Screen
from polyfunc.language.algebra import rearrangements
from polyfunc.language.loops import Loop
from polyfunc.language.program import Call, Column, Program, columns_of
from polyfunc.language.scaling import loosen
from polyfunc.language.trigonometry import identities
from polyfunc.model.candidate import Candidate
from polyfunc.schemes.scheme import Derived, Inputs
from polyfunc.search.evaluator import Evaluator
from polyfunc.search.moves.generalize import generalizations
from polyfunc.search.moves.linearization import Linearization
from polyfunc.search.moves.reshape import reshapings
from polyfunc.search.moves.revise import revisions
from polyfunc.search.moves.specialize import specialize
from polyfunc.settings import settings


class TransformationSearch:
    """A search on one sample of rows, with one bank, and with some sources of `starts`."""

    def __init__(
        self,
        inputs: Inputs,
        screen: Screen,
        evaluator: Evaluator,
        starts: Sequence[Iterator[list[Derived]]],
        rng: np.random.Generator,
    ) -> None:
        self.inputs, self.screen, self.evaluator, self.rng = inputs, screen, evaluator, rng
        self.sample, self.population = evaluator.sample, evaluator.population
        self._starts = starts
        self._reshaped: set[bytes] = set()
        self._shortened: Candidate | None = None

    def steps(self, seeds: Sequence[Candidate]) -> Iterator[None]:
        """Pause after each step. An exact program ends it, after `suspicion` more steps."""
        self._carry_over(seeds)
        since_exact = 0
        for _ in self._explore():
            self._shorten()
            best = self.population.best(1e-3)
            since_exact += best.is_exact
            if best.is_exact and since_exact > suspicion(best.program):
                return
            yield

    def _explore(self) -> Iterator[None]:
        """Search until no root or start is left."""
        starts = self._admitted()
        for _ in islice(starts, settings.roots.opening_starts):
            yield
        for share in cycle(settings.roots.turns):
            is_exact = self.population.best(0.0).is_exact
            root = self.population.next_root(None if is_exact else share)
            if root:
                self._transform(root)
            yield
            if list(islice(starts, settings.roots.starts_per_turn)):
                yield
            elif not root:
                return

    def findings(self) -> list[Candidate]:
        """The best of the fronts by cost and by size, and close rivals that few rows leave open."""
        population = self.population
        fronts = population.contenders("cost") + population.contenders("size")
        return list(dict.fromkeys(fronts + population.runners_up()))

    def _shorten(self) -> None:
        """Rewrite an exact program for as long as that makes it shorter."""
        while (exact := self.population.front()[-1]).is_exact and exact is not self._shortened:
            self._shortened = exact
            self._rearrange(exact)
            children = revisions(Linearization(exact.program, self.sample))
            self.evaluator.admit(exact, children, keep=3, relax=0)

    def _carry_over(self, seeds: Sequence[Candidate]) -> None:
        """Refit the seeds to this sample."""
        programs = [seed.program for seed in seeds]
        results = specialize(programs, self.sample, self.evaluator.fitter, len(self.sample))
        for seed, (program, loss) in zip(seeds, results, strict=True):
            self.evaluator.keep(seed.refitted(program, loss))

    def _admitted(self) -> Iterator[None]:
        """Admit the batches of starts in turn, one at each step."""
        for batch in filter(None, chain.from_iterable(zip_longest(*self._starts))):
            loose = [Derived(move, loosen(program)) for move, program in batch]
            self.evaluator.admit(None, loose, keep=4, relax=2)
            yield

    def _transform(self, root: Candidate) -> None:
        linearization = Linearization(root.program, self.sample)
        if not np.isfinite(linearization.residuals).all():
            return
        if not root.is_exact:
            children = generalizations(linearization, self.inputs, self.screen, self.rng)
            self.evaluator.admit(root, children, keep=7, relax=3, ceiling=root.loss)
        self.evaluator.admit(root, revisions(linearization), keep=3, relax=1)
        for key, family in reshapings(linearization, self.inputs):
            if key not in self._reshaped:
                self._reshaped.add(key)
                self.evaluator.admit(root, family, keep=3, relax=1)
                break
        self._rearrange(root)
        self.evaluator.relax([root])

    def _rearrange(self, root: Candidate) -> None:
        if "rearrange" in settings.off.moves:
            return
        equals = chain(rearrangements(root.program), identities(root.program))
        others = (p for p in equals if p.code != root.program.code)
        cheapest = filter(self.evaluator.is_new, sorted(others, key=lambda p: p.cost)[:3])
        self.evaluator.specialize([Candidate(p, root.loss, "rearrange", root) for p in cheapest])


def suspicion(program: Program) -> int:
    """How many more steps an exact program is worth: repeats and nesting hint at a shorter form."""
    mentions = sum(isinstance(node, Column) for node in program.nodes())
    loops = sum(isinstance(node, Loop) for node in program.nodes())
    calls = sum(isinstance(node, Call) for node in program.nodes())
    is_short = program.size <= settings.patience.plain_size and calls < 4
    if is_short and program.nesting < 2 and not loops:
        return 0
    return 3 * (mentions - len(columns_of(program)) + max(loops - 1, 0)) + 6 * (program.nesting > 1)
