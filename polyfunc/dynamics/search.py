"""Seek a whole system, by climbs from different starts until two agree."""

import math
from collections.abc import Iterable, Sequence
from itertools import count, product

import numpy as np

from polyfunc.discovery.search import Earlier, discover
from polyfunc.dynamics.climb import Climb
from polyfunc.dynamics.criterion import Entry, temper_of
from polyfunc.dynamics.fit import PathFitter
from polyfunc.dynamics.noise import Weights
from polyfunc.dynamics.problem import SystemProblem
from polyfunc.dynamics.space import SystemSpace
from polyfunc.dynamics.terms import Equations, as_equations, system_of, with_equation
from polyfunc.language.parser import canonical_form
from polyfunc.language.program import Program
from polyfunc.model.problem import Problem
from polyfunc.runtime.budget import Budget
from polyfunc.settings import settings


class SystemSearch:
    """The `champion` is the climb with the best system so far."""

    def __init__(self, problem: SystemProblem, budget: Budget) -> None:
        self.budget, self.rng = budget, np.random.default_rng(problem.seed)
        self.space = SystemSpace(problem, PathFitter(budget.meter))
        self._places = range(len(problem.rules))
        self.champion = self._opened(0)

    def run(self) -> None:
        tuned, budget, guesses = settings.systems, self.budget, self.space.problem.guesses
        self._offer(map(canonical_form, guesses), self._places, "guess")
        self.champion.ascend(budget)
        failures, is_confirmed = 0, False
        for turn in count(1):
            doubts = self._doubts()
            patience = tuned.restarts * (1 + len(self._places) * bool(doubts))
            if budget.is_spent or failures >= patience or (is_confirmed and not doubts):
                break
            before = self.champion.best.structure
            if turn % tuned.turns_to_slopes == 0:
                self._regress_slopes([place for place in doubts if self._is_precise(place)])
            climb = self._bet() if doubts and turn % tuned.turns_to_bet == 1 else self._opened(turn)
            climb.ascend(budget, goal=self.champion.best.structure)
            is_confirmed = climb.best.structure == before
            self._challenge(climb)
            failures = failures + 1 if self.champion.best.structure == before else 0
        self.champion.run(budget, tuned.patience * len(self._places))

    def finalists(self) -> list[Entry]:
        """The best first, and then the shorter systems that led on the way to them."""
        tuned, ranked = settings.systems, self.champion.ranked()
        entries = [e for e in ranked[: tuned.finalists] if e.total < ranked[0].total + tuned.margin]
        size = ranked[0].fit.system.size
        entries += [e for e in self.champion.leaders[:0:-1] if e.fit.system.size < size][:3]
        distinct = {entry.structure: entry for entry in reversed(entries) if entry.total < math.inf}
        return [entry for entry in entries if distinct.get(entry.structure) is entry]

    def _opened(self, turn: int) -> Climb:
        """A climb along the smooth path: from nothing, or from some of the best equations."""
        tuned, space, smooth = settings.systems, self.space, self.space.smooth
        slack, temper = tuned.openings[turn % len(tuned.openings)]
        weights = smooth.weights
        if slack < 1:
            weights = Weights(smooth.mesh, weights.noise.with_slack(slack), smooth.path)
        starts: list[Equations] = [((),) * len(self._places)]
        if turn and turn % 2 == 0 and len(self._places) > 1:
            erased = self.rng.choice(self._doubts() or self._places, 1 + turn // 2 % 2)
            best = self.champion.best.equations
            starts.insert(0, tuple(() if k in erased else each for k, each in enumerate(best)))
        climb = next(
            Climb(space, equations, fit, slack * (slack >= 1), temper)
            for equations in starts
            for system in [system_of(equations, space.runs.kinematics)]
            if (fit := space.fitter.measured(system, weights, smooth.path))
        )
        if turn > 1:
            climb.handicaps = self.rng.exponential(tuned.handicap, len(climb.handicaps))
        return climb

    def _bet(self) -> Climb:
        """A climb from the closest fit, whatever it costs. Slack may hide what its terms earn."""
        closest = min(self.champion.ranked(), key=lambda entry: entry.length.fit)
        fit = self.space.fitter.settled(closest.fit, settings.paths.pressure)
        return Climb(self.space, closest.equations, fit, 0.0, 1.0)

    def _challenge(self, climb: Climb) -> None:
        """Each leader has the noise that suits it, and the better fit says how many rows count."""
        space, entries = self.space, (climb.best, self.champion.best)
        if entries[0].structure == entries[1].structure:
            return
        fits = [space.fitter.settled(entry.fit) for entry in entries]
        temper = temper_of(min(fits, key=lambda fit: fit.misfit))
        own, other = (
            space.entry(entry.equations, fit, temper, entry.move).total
            for entry, fit in zip(entries, fits, strict=True)
        )
        if own < other:
            climb, self.champion = self.champion, climb
        self.champion.admit(climb.best.equations, climb.best, climb.best.move)

    def _doubts(self) -> list[int]:
        """The equations that leave more than noise, or that are exact only at great length."""
        best, tuned = self.champion.best, settings.systems
        weights, is_white = best.fit.weights, temper_of(best.fit) > tuned.white

        def is_settled(place: int) -> bool:
            if not self._is_precise(place):
                return (
                    is_white
                    and bool(best.equations[place])
                    and not weights.noise.states[place].slack
                )
            cost = sum(self.space.prior.body_cost(term.body) for term in best.equations[place])
            return weights.is_exact(place) and cost < tuned.plain_cost

        return [place for place in self._places if not is_settled(place)]

    def _is_precise(self, place: int) -> bool:
        error = self.champion.best.fit.weights.error(place)
        return error < settings.systems.precise * self.space.runs.spreads[place]

    def _regress_slopes(self, places: list[int]) -> None:
        """Where the rates are known closely, the ordinary search takes them for its target."""
        space = self.space
        for done, place in enumerate(places):
            if self.budget.is_spent:
                return
            budget = self.budget.part(settings.systems.on_slopes / (len(places) - done)).rest()
            seed, rows = int(self.rng.integers(2**31)), self.champion.best.fit.rates(place)
            problem = Problem(
                space.columns, rows, space.rules[place].for_parts(), seed=seed, by_level=False
            )
            front = discover(problem, budget, Earlier()).front
            self.budget.spend(budget.meter.work)
            formulas = [canonical_form(each.estimate.unrounded) for each in front]
            if self._offer(formulas, [place], "regress the slopes"):
                self.champion.ascend(self.budget)

    def _offer(self, formulas: Iterable[Program], places: Sequence[int], move: str) -> bool:
        """Try each formula as each of these equations. Return whether one of them now leads."""
        root = self.champion.best
        for formula in formulas:
            for equation, place in product(as_equations(formula), places):
                self.champion.admit(with_equation(root.equations, place, equation), root, move)
        return self.champion.follow()
