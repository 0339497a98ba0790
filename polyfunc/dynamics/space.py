"""What all the climbs of one search share: the runs, the terms, their prior, and the rules."""

import math

from polyfunc.dynamics.criterion import Entry, measured
from polyfunc.dynamics.fit import PathFit, PathFitter
from polyfunc.dynamics.library import Library
from polyfunc.dynamics.prior import TermPrior
from polyfunc.dynamics.problem import SystemProblem
from polyfunc.dynamics.terms import Equations, Term, formula_of, refitted
from polyfunc.language.program import Parameter
from polyfunc.schemes.scheme import Inputs
from polyfunc.search.constraints import ConstraintCheck


class SystemSpace:
    def __init__(self, problem: SystemProblem, fitter: PathFitter) -> None:
        self.problem, self.runs, self.fitter = problem, problem.runs, fitter
        self.rules, time = problem.rules, problem.runs.time
        self.columns = [column for column in problem.columns if column != time]
        self.prior = TermPrior(self.runs, len(self.columns))
        self.smooth = fitter.smoothed(self.runs, problem.noise)
        rates = [self.smooth.rates(place) for place in range(len(self.rules))]
        inputs = Inputs(self.columns, rates[0].columns, self.rules[0].for_parts())
        self.library = Library.of(inputs, time, self.prior, self.rules[0])
        self._checks = [
            ConstraintCheck(Inputs(problem.columns, rows.columns, rules), rows, rules)
            for rules, rows in zip(self.rules, rates, strict=True)
            if rules.restrictions or rules.dimensions
        ]

    def amended(self, equations: Equations) -> Equations:
        """With a term for each column that the user requires of an equation which lacks it."""
        if not (asked := self.rules[0].restrictions):
            return equations
        return tuple(
            (*each, *(Term(Parameter(0.0), c) for c in asked.missing_from(formula_of(each))))
            for each in equations
        )

    def entry(self, equations: Equations, fit: PathFit, temper: float, move: str) -> Entry:
        """Its length is infinite if it breaks a rule. With units, no constant is pinned."""
        form = self.prior.cost(fitted := refitted(equations, fit.system))
        sides = fit.system.args[len(self.runs.kinematics) :]
        is_admitted = all(
            side.size - (len(side.args) == 1) <= self.rules[0].max_size for side in sides
        ) and all(
            check.admits(formula_of(each))
            for check, each in zip(self._checks, fitted, strict=False)
        )
        length, relations = measured(fitted, fit, temper, form, not self.rules[0].dimensions)
        return Entry(
            fitted, fit, length._replace(policy=0 if is_admitted else math.inf), relations, move
        )
