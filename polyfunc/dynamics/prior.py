"""The prior over systems: how surprising their terms are before any row is seen, in nats."""

import math
from collections.abc import Collection

import numpy as np

from polyfunc.dynamics.runs import Runs
from polyfunc.dynamics.terms import Equations, factors_of
from polyfunc.language.canonical import split_factor, split_term
from polyfunc.language.program import (
    PARAMETER_COST,
    Column,
    Constant,
    Lookup,
    Program,
    Sum,
    columns_of,
)
from polyfunc.selection.prior import WAVES, cost_of_choice
from polyfunc.settings import settings


class TermPrior:
    """A term pays for its factors, and little if the system has it already."""

    def __init__(self, runs: Runs, choices: int) -> None:
        self._time, self._choice = runs.time, settings.terms.choice * math.log(max(choices, 1))
        lowest = np.nanmin(runs.measured, axis=1) + 0.05 * runs.spreads
        self._amounts = [
            state if low >= 0 and runs.order == 1 else None
            for state, low in zip(runs.states, lowest, strict=False)
        ]
        self._factors: dict[bytes, float] = {}

    def body_cost(self, body: Program, known: Collection[Program] = ()) -> float:
        """`known` holds the factors with constants that other terms have."""
        tuned, factors = settings.terms, factors_of(body)
        costs = [tuned.shared if f in known else self._factor_cost(f) for f in factors]
        if body.uses & WAVES:
            angles = {c for f in factors if f.uses & WAVES for c in columns_of(f)}
            costs += [tuned.bare_angle for f in factors if split_factor(f)[0] in angles]
        return tuned.term + (sum(costs) if factors else tuned.constant)

    def cost(self, equations: Equations) -> float:
        tuned, total = settings.terms, 0.0
        bodies: set[Program] = set()
        known: set[Program] = set()
        for equation, amount in zip(equations, self._amounts, strict=True):
            total += tuned.empty * (not equation)
            for coefficient, body in equation:
                total += tuned.shared if body in bodies else self.body_cost(body, known)
                total += tuned.by_run * isinstance(coefficient, Lookup)
                if amount and coefficient.value < 0 and amount not in columns_of(body):
                    total += tuned.draining
                total += tuned.pole * sum(map(_has_pole, factors_of(body)))
                bodies.add(body)
                known.update(factor for factor in factors_of(body) if factor.parameters)
        return total

    def _factor_cost(self, factor: Program) -> float:
        if factor.code not in self._factors:
            tuned, (base, exponent) = settings.terms, split_factor(factor)
            mentions = [node for node in factor.nodes() if isinstance(node, Column)]
            if isinstance(base, Column) and type(exponent) is Constant:
                times = abs(exponent.value)
                cost = math.ceil(times) * (tuned.factor + tuned.power) - tuned.power
                cost += tuned.odd_power * (exponent.value < 0 or not times.is_integer())
                cost += self._choice * (math.ceil(times) - 1)
            else:
                cost = tuned.function + factor.cost - sum(map(cost_of_choice, mentions))
                cost += (tuned.inner - PARAMETER_COST) * len(factor.parameters)
            cost += self._choice * len(mentions) + tuned.time * (self._time in mentions)
            self._factors[factor.code] = cost
        return self._factors[factor.code]


def _has_pole(factor: Program) -> bool:
    """Whether it divides by a difference, which some state will make zero."""
    base, exponent = split_factor(factor)
    if type(base) is not Sum or exponent.value > 0:
        return False
    return len({split_term(term)[0].value > 0 for term in base.args}) > 1
