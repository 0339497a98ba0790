"""A local search for a system: grow the best so far, and let the noise follow it."""

import logging
import math
from collections import Counter

import numpy as np

from polyfunc.dynamics.criterion import Entry, temper_of
from polyfunc.dynamics.fit import PathFit
from polyfunc.dynamics.moves import Moves
from polyfunc.dynamics.space import SystemSpace
from polyfunc.dynamics.terms import Equations, Structure, structure_of, system_of, with_equation
from polyfunc.explain.text import to_text
from polyfunc.inference.present import with_digits
from polyfunc.runtime.budget import Budget
from polyfunc.settings import settings

logger = logging.getLogger("polyfunc")

_LEAST_SHARE = 0.05  # of its loss, that a child is expected to keep beside the other equations'
_BRIEFLY, _FULLY = 2, 3  # idle turns: a root and a wide look, and then a second root


class Climb:
    """Its systems are fitted under the leader's noise, so that their lengths can be compared.

    Attributes:
        least_slack: With little, a path may pass what it cannot follow off as errors.
        least_temper: The least share of the rows that count. A poor leader would leave too few.
        handicaps: Nats that the screen adds to each term of the library, to take another way.
    """

    def __init__(
        self,
        space: SystemSpace,
        equations: Equations,
        fit: PathFit,
        least_slack: float,
        least_temper: float,
    ) -> None:
        self.space, self.least_slack, self.least_temper = space, least_slack, least_temper
        self.handicaps = np.zeros(len(space.library.bodies))
        self.leaders: list[Entry] = []
        self._settled: set[Structure] = set()
        self._lead(equations, fit, "start")

    @property
    def best(self) -> Entry:
        return min(self._archive.values(), key=lambda entry: entry.total)

    def ranked(self) -> list[Entry]:
        return sorted(self._archive.values(), key=lambda entry: entry.total)

    def run(self, budget: Budget, patience: int, goal: Structure | None = None) -> None:
        """Until so many roots in a row bring no new leader, or the leader has this structure."""
        idle = 0
        while idle < patience and not budget.is_spent and self.best.structure != goal:
            best = self.best
            waiting = (
                entry for entry in self._archive.values() if entry.structure not in self._grown
            )
            root = min(waiting, key=lambda entry: entry.total, default=None)
            if idle == 1:
                self._grow(best, budget, is_wide=True)
            elif root and (root.total < best.total + settings.systems.margin or idle < _FULLY):
                self._grown.add(root.structure)
                self._grow(root, budget, is_wide=False)
            else:
                return
            idle = 0 if self.follow() else idle + 1

    def ascend(self, budget: Budget, goal: Structure | None = None) -> None:
        """Run with the least slack, and then with as little as the leader allows."""
        if self.least_slack:
            self.run(budget, _BRIEFLY, goal)
            self.least_slack = 0.0
            self._settled.clear()
            self.follow()
        self.run(budget, _FULLY, goal)

    def follow(self) -> bool:
        """If a new system leads, fit the noise to it, and the best others under that."""
        best, *others = self.ranked()
        if best.structure in self._settled:
            return False
        fit = self.space.fitter.settled(best.fit, settings.paths.pressure, self.least_slack)
        self._lead(best.equations, fit, best.move)
        for entry in others[: settings.systems.kept]:
            self.admit(entry.equations, entry, entry.move)
        return True

    def admit(self, equations: Equations, parent: Entry, move: str) -> Entry | None:
        """Fit a system from its parent's path. Constants inside curves get a few tries."""
        space, equations = self.space, self.space.amended(equations)
        structure, terms = structure_of(equations), [term for each in equations for term in each]
        inner = sum(len(term.body.parameters) for term in terms)
        self._tried[structure] += 1
        if self._tried[structure] > (settings.systems.tries if inner else 1):
            return None
        if len(terms) + inner >= space.runs.freedom:
            return None
        system = system_of(equations, space.runs.kinematics)
        path = parent.fit.path_on(self._weights.mesh)
        if not (fit := space.fitter.fit(system, self._weights, path)):
            return None
        entry = space.entry(equations, fit, self.temper, move)
        if entry.total < getattr(self._archive.get(structure), "total", math.inf):
            self._archive[structure] = entry
        return entry

    def _lead(self, equations: Equations, fit: PathFit, move: str) -> None:
        self._weights, self.temper = fit.weights, max(temper_of(fit), self.least_temper)
        leader = self.space.entry(equations, fit, self.temper, move)
        self._archive = {leader.structure: leader}
        self._tried = Counter([leader.structure])
        self._grown: set[Structure] = set()
        self._settled.add(leader.structure)
        self.leaders.append(leader)
        if logger.isEnabledFor(logging.INFO):
            sides = (to_text(with_digits(side, 4)) for side in fit.system.args)
            logger.info("%s: %s", move, "; ".join(sides))

    def _grow(self, root: Entry, budget: Budget, is_wide: bool) -> None:
        """Try children for each equation, and then the best for all of them together."""
        moves, together = Moves(self.space, root, self.temper, is_wide), root.equations
        allowed = self.best.total + settings.systems.margin - root.total
        for place in range(len(root.equations)):
            children = [root]
            for equation in moves.of_equation(place, allowed, self.handicaps):
                if budget.is_spent:
                    return
                changed = with_equation(root.equations, place, equation)
                if child := self.admit(changed, root, "screen"):
                    children.append(child)
                if shared := moves.shared(place, equation):
                    self.admit(shared, root, "exchange a shared term")
            best = min(children, key=lambda child: self._promise(child, root))
            together = with_equation(together, place, best.equations[place])
        self.admit(together, root, "join the best equations")
        for equations in moves.of_constants():
            self.admit(equations, root, "change a constant")

    def _promise(self, child: Entry, root: Entry) -> float:
        """Its length if the other equations did as well. Alone it can remove only its own loss."""
        count, ratio = len(root.equations), child.fit.variance / root.fit.variance
        if ratio >= 1:
            return child.total
        alike = math.log(max(1 - count * (1 - ratio), _LEAST_SHARE * ratio)) / count
        evidence = self.temper * self.space.runs.freedom / 2
        return child.total + evidence * min(alike - math.log(ratio), 0)
