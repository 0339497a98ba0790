"""The prior over forms: how surprising a formula is before any row is seen, in nats."""

import math

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.sample import Sample
from polyfunc.language import standard
from polyfunc.language.canonical import is_call
from polyfunc.language.program import (
    FITTED_EXPONENT_COST,
    PARAMETER_COST,
    Call,
    Column,
    Constant,
    Parameter,
    Power,
    Program,
    Sum,
    bits,
    columns_of,
)
from polyfunc.language.rules import Rules
from polyfunc.language.scaling import count_units
from polyfunc.language.types import Type
from polyfunc.settings import settings

WAVES = bits(standard.sin, standard.cos, standard.tan)

_CLEARLY = 0.05  # of the largest value


def form_cost(program: Program, rules: Rules, sample: Sample) -> float:
    """That of a formula which nobody named beforehand. Each column pays for being chosen."""
    prior, mentions = settings.prior, [node for node in program.nodes() if isinstance(node, Column)]
    # A product of powers is the commonest law of all, and as good as a standard shape.
    cost = (
        prior.unnamed * bool(program.uses) + program.cost - PARAMETER_COST * len(program.parameters)
    )
    # A column that has been chosen once is likely to come again.
    cost -= sum(map(cost_of_choice, mentions)) - sum(map(cost_of_choice, columns_of(program)))
    for node in program.nodes():
        if type(node) is Power:
            cost += _cost_of_power(node)
        elif is_call(node, standard.exp) or is_call(node, standard.log):
            cost -= prior.common_function
        elif type(node) is Call and bits(node.primitive) & WAVES and node.parameters:
            cost += _cost_of_wave(node, sample.columns, len(columns_of(program)) == 1)
    # Real noise is never quite as assumed, and the fewer the spare rows, the easier it is to chase.
    constants = len(program.parameters)
    caution = 1 + constants / max(len(sample) - constants - 1, 0.5)
    return caution * (cost + _cost_of_units(program, rules))


def cost_of_choice(column: Column) -> float:
    """Of this column among those of its table."""
    return column.cost - Column(0, "alone").cost


def cost_of_behavior(program: Program, sample: Sample) -> float:
    """A curve of one column is expected to go on, past both ends of the rows, much as it was."""
    read = columns_of(program)
    if len(read) != 1 or type(read[0]) is not Column or read[0].type is not Type.NUMBER:
        return 0.0
    x, low, high = sample.columns[read[0].index], sample.target.min(), sample.target.max()
    ends, reach = sample.columns.take([x.argmin(), x.argmax()], axis=1), np.ptp(x) / 2
    floor = x.min() / 2 if x.min() >= 0 else -math.inf
    ends[read[0].index] = max(x.min() - reach, floor), x.max() + reach
    values, prior = evaluate(program, ends), settings.prior
    excess = np.maximum(values - high, low - values).clip(0).max() / (high - low)
    turns_negative = low >= 0 and (values < -_CLEARLY * high).any()
    return float(
        np.fmin(prior.range_beyond * np.log1p(excess), prior.undefined_beyond)
        + prior.sign_beyond * turns_negative
    )


def _cost_of_power(power: Power) -> float:
    """Simple exponents are cheap only when small. A fitted one pays with its digits instead."""
    if type(power.exponent) is not Constant:
        return -FITTED_EXPONENT_COST * isinstance(power.exponent, Parameter)
    size, prior = abs(power.exponent.value), settings.prior
    bends_a_sum = size != 1 and type(power.base) is Sum and bool(power.base.parameters)
    return prior.large_exponent * max(size - 2, 0) + prior.power_of_sum * bends_a_sum


def _cost_of_wave(wave: Call, columns: np.ndarray, is_curve: bool) -> float:
    """It chose among so many frequencies. In a curve, one that never turns back is a patch."""
    turn = float(np.ptp(evaluate(wave.args[0], columns)))
    return math.log1p(turn / math.tau) + settings.prior.piece_of_wave * (
        is_curve and turn < math.tau
    )


def _cost_of_units(program: Program, rules: Rules) -> float:
    """Of naming its constants' dimensions or, with no units given, of needing none."""
    if rules.dimensions:
        carried = rules.dimensions.of_constants(program)
        return settings.prior.dimension * sum(bool(unit.dimension) for unit in carried)
    units = count_units(program)
    return settings.prior.exact_units + units if units else 0.0
