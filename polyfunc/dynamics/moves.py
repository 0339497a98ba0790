"""The children of a system: those that the screen expects most of."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from polyfunc.dynamics.criterion import Entry
from polyfunc.dynamics.library import forcing
from polyfunc.dynamics.screen import Proposal, Regression, Screen
from polyfunc.dynamics.space import SystemSpace
from polyfunc.dynamics.terms import Equation, Equations, Term, factors_of, with_equation
from polyfunc.language.canonical import multiply, power, rewrite
from polyfunc.language.program import Constant, Lookup, Parameter, Power, Program
from polyfunc.settings import settings


class Moves:
    """A wide look also tries each family of curves alone, and forcing by time."""

    def __init__(self, space: SystemSpace, root: Entry, temper: float, is_wide: bool) -> None:
        self.space, self.root, self.is_wide = space, root, is_wide
        self.screen = screen = Screen(root, temper, space.fitter.meter)
        bodies = [term.body for equation in root.equations for term in equation]
        self._known = dict.fromkeys(f for body in bodies for f in factors_of(body) if f.parameters)
        curves = [*self._known, *(self._forcings() if is_wide else ())]
        products = [multiply(curve, each) for curve in curves for each in space.library.multipliers]
        self._own = list(dict.fromkeys([*bodies, *filter(space.library.admits, products)]))
        screen.offer(space.library.bodies + self._own)

    def of_equation(self, place: int, allowed: float, handicaps: np.ndarray) -> Iterator[Equation]:
        """Those that should lengthen the root by less than is `allowed`, and the best two."""
        tuned, library = settings.systems, self.space.library
        regression = Regression(self.screen, place, np.r_[library.costs, self._own_costs(place)])
        # The root's own curves are one more family.
        families = np.r_[library.families, [-bool(b.uses or b.parameters) for b in self._own]]
        is_plain = families == 0
        proposals = list(islice(regression.neighbours(tuned.children), tuned.children))
        handicaps = np.r_[handicaps, np.zeros(len(self._own))]
        for pool in (np.ones_like(is_plain), is_plain):
            proposals += _around_best(regression.subsets(pool, handicaps), 3, 2)
        proposals.sort(key=lambda each: each.change)
        yield from (p.equation for k, p in enumerate(proposals) if p.change < allowed or k < 2)
        if not self.is_wide:
            return
        # A curve's constants are only on a grid, so the screen underrates it.
        pools = [families == k for k in np.unique(families[~is_plain])]
        found = [regression.subsets(is_plain | pool, handicaps, pool) for pool in pools]
        best = sorted(
            (_around_best(each, 2, 0) for each in found if each), key=lambda each: each[-1].change
        )
        yield from (p.equation for each in best[: tuned.families] for p in each)

    def shared(self, place: int, equation: Equation) -> Equations | None:
        """If the equation exchanges a term that others have too: with that done in them all."""
        old, new = ({term.body for term in each} for each in (self.root.equations[place], equation))
        if len(old - new) != 1 or len(new - old) != 1:
            return None
        (gone,), (added,) = old - new, (term for term in equation if term.body not in old)
        (before,) = (
            term.coefficient.value for term in self.root.equations[place] if term.body == gone
        )
        scale = added.coefficient.value / (before or 1.0)
        equations = tuple(
            tuple(
                Term(Parameter(scale * c.value), added.body) if body == gone else Term(c, body)
                for c, body in each
            )
            if all(term.body != added.body for term in each)
            else each
            for each in self.root.equations
        )
        equations = with_equation(equations, place, equation)
        return (
            equations if equations != with_equation(self.root.equations, place, equation) else None
        )

    def of_constants(self) -> Iterator[Equations]:
        """With a fitted exponent made simple, and with a coefficient for each run."""
        equations, groups = self.root.equations, self.space.runs.groups
        simple = tuple(
            tuple(Term(c, rewrite(body, _rounded)) for c, body in each) for each in equations
        )
        if simple != equations:
            yield simple
        if not groups or not 1 < len(groups.levels) <= settings.paths.most_constants // 4:
            return
        for place, index in self.screen.differing():
            own = list(equations[place])
            if isinstance(coefficient := own[index].coefficient, Parameter):
                own[index] = Term(Lookup(coefficient, groups), own[index].body)
                yield with_equation(equations, place, own)

    def _own_costs(self, place: int) -> list[float]:
        prior, equations = self.space.prior, self.root.equations
        mine = {term.body for term in equations[place]}
        others = {term.body for k, each in enumerate(equations) if k != place for term in each}
        return [
            settings.terms.shared
            if body in others
            else prior.body_cost(body, () if body in mine else self._known)
            for body in self._own
        ]

    def _forcings(self) -> list[Program]:
        time = self.space.runs.time
        if not self.space.library.admits(time):
            return []
        return [
            forcing(time, *self.screen.best_wave(place))
            for place in range(len(self.root.equations))
        ]


def _around_best(found: list[Proposal], shorter: int, longer: int) -> list[Proposal]:
    """Of proposals in order of size."""
    best = min(range(len(found)), key=lambda k: found[k].change, default=0)
    return found[max(best - shorter, 0) : best + longer + 1]


def _rounded(node: Program) -> Program:
    if type(node) is Power and isinstance(node.exponent, Parameter):
        return power(node.base, Constant(round(2 * node.exponent.value) / 2))
    return node
