"""The prior over forms: how surprising a formula is before any row is seen, in nats."""

import math

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.language import standard
from polyfunc.language.program import PARAMETER_COST, Call, Constant, Power, Program, bits
from polyfunc.language.rules import Rules
from polyfunc.language.scaling import count_units
from polyfunc.settings import settings

WAVES = bits(standard.sin, standard.cos, standard.tan)


def form_cost(program: Program, rules: Rules, columns: np.ndarray) -> float:
    """That of a formula which nobody named beforehand. Each column pays for being chosen."""
    prior = settings.prior
    cost = prior.node * (program.cost - PARAMETER_COST * len(program.parameters))
    for node in program.nodes():
        if type(node) is Power and type(node.exponent) is Constant:
            cost += prior.large_exponent * max(abs(node.exponent.value) - 2, 0)
        elif type(node) is Call and bits(node.primitive) & WAVES and node.parameters:
            cost += _cost_of_wave(node, columns)
    return cost + _cost_of_units(program, rules)


def _cost_of_wave(wave: Call, columns: np.ndarray) -> float:
    turn = float(np.ptp(evaluate(wave.args[0], columns)))
    return settings.prior.piece_of_wave * (turn < math.tau)


def _cost_of_units(program: Program, rules: Rules) -> float:
    """Of naming its constants' dimensions or, with no units given, of needing none."""
    if rules.dimensions:
        carried = rules.dimensions.of_constants(program)
        return settings.prior.dimension * sum(bool(unit.dimension) for unit in carried)
    units = count_units(program)
    return settings.prior.exact_units + units if units else 0.0
