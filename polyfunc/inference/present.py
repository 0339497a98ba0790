"""Make a finalist fit to print: simple constants recognised, and no more digits than it needs."""

import math
from dataclasses import replace
from operator import itemgetter

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.fitter import EXACT_LOSS, Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.fitting.thresholds import place_thresholds
from polyfunc.inference.estimate import Estimate, estimate
from polyfunc.inference.exponents import freed_exponents
from polyfunc.language.exact import simplest_between
from polyfunc.language.program import (
    LOOKUPS,
    Constant,
    Lookup,
    Parameter,
    Power,
    Program,
    Recognized,
    with_leaves,
    with_parameters,
)
from polyfunc.language.reading import arrange
from polyfunc.model.fit import maximize, rows_near
from polyfunc.model.likelihood import Likelihood
from polyfunc.stats.constants import Constants

# How much of a coincidence, in nats, a simple value must be. Exponents are usually simple.
_COEFFICIENT_SURPRISE, _EXPONENT_SURPRISE = 5.0, 2.0
_FEWEST_DIGITS = 4
_ROUNDING_SHARE = 1e-7  # of the loss, that rounding the constants may add


def present(
    program: Program,
    sample: Sample,
    likelihood: Likelihood,
    robust: bool = False,
    recognize: bool = True,
    keep_order: bool = False,
) -> Estimate | None:
    """The program as it is printed and predicts, or None if it cannot fit these rows."""
    if program.uses & LOOKUPS:  # it was arranged, and its constants named, before they were freed
        placed, recognize = program, False
    else:
        arranged = program if keep_order else arrange(program)
        placed = place_thresholds(arranged, rows_near(program, sample, likelihood))
    if not (fitted := maximize(placed, sample, likelihood, Fitter(), *_limits(likelihood))):
        return None
    measured = found = estimate(fitted.program, sample, fitted.likelihood, robust)
    rows = rows_near(fitted.program, sample, fitted.likelihood)
    while recognize and (simpler := _recognize_one(found, sample, rows)):
        found = estimate(simpler, sample, fitted.likelihood, robust)
    # The table of constants shows what was measured, beside the simple value that is printed.
    printed = _rounded(found.program, rows)
    if not likelihood.is_ordinary and not printed.uses & LOOKUPS:  # rounding can move its RMSE
        found = estimate(printed, sample, fitted.likelihood)
    shown = replace(measured, program=printed, rmse=found.rmse, r2=found.r2)
    return replace(shown, exponents=freed_exponents(shown, sample)) if recognize else shown


def _limits(likelihood: Likelihood) -> tuple[int, float]:
    """Steps and tolerance. Reweighting converges only linearly, so its last digits are slow."""
    return (200, 1e-15) if likelihood.is_ordinary else (30, 1e-12)


def _recognize_one(found: Estimate, sample: Sample, rows: Sample) -> Program | None:
    """Fix the constant whose nearness to a simple value is least likely to be chance."""
    program, claims = found.program, []
    fitted = [(path, node) for path, node in program.walk() if isinstance(node, Parameter)]
    errors = found.std_errors[Constants(program).slots].tolist()
    for (path, node), error in zip(fitted, errors, strict=True):
        size = abs(node.value)
        error = max(error, 1e-12 * size)
        if isinstance(node, Recognized) or not 0 < 10 * error < size:
            continue
        form = simplest_between(size - 3 * error, size + 3 * error)
        is_exponent = path[-1:] == (1,) and isinstance(program.at(path[:-1]), Power)
        if form is None or (is_exponent and (form.pi_power or form.root)):
            continue
        surprise = math.log(size / error) - form.cost - ((size - form.value) / error) ** 2 / 2
        surprise -= _EXPONENT_SURPRISE if is_exponent else _COEFFICIENT_SURPRISE
        claims.append((surprise, node, math.copysign(form.value, node.value)))
    surprise, chosen, value = max(claims, key=itemgetter(0), default=(0.0, Parameter(0.0), 0.0))
    if surprise <= 0:
        return None

    def fixed(leaf: Program) -> Program:
        is_chosen = leaf is chosen or (chosen.tie and getattr(leaf, "tie", 0) == chosen.tie)
        return Recognized(value, chosen.name, chosen.tie) if is_chosen else leaf

    if not (
        simpler := _with_others_refitted(with_leaves(program, fixed), sample, found.likelihood)
    ):
        return None
    before, after = (rows.loss(evaluate(p, rows.columns)) for p in (program, simpler))
    return simpler if after <= before * (1 + 10 / max(found.freedom, 1)) + EXACT_LOSS else None


def _with_others_refitted(
    program: Program, sample: Sample, likelihood: Likelihood
) -> Program | None:
    held = with_leaves(program, lambda n: Constant(n.value) if isinstance(n, Recognized) else n)
    if not (fitted := maximize(held, sample, likelihood, Fitter(), *_limits(likelihood))):
        return None
    values = iter(fitted.program.parameters)
    return with_leaves(program, lambda n: with_parameters(n, values) if type(n) is Parameter else n)


def _rounded(program: Program, sample: Sample) -> Program:
    """Keep the fewest digits that leave the predictions as they are, next to their errors."""
    rows = sample.thinned(4096)
    predicted = evaluate(program, rows.columns)
    allowed = _ROUNDING_SHARE * rows.loss(predicted) + EXACT_LOSS / 100
    for digits in range(_FEWEST_DIGITS, 17):
        rounded = with_digits(program, digits)
        shift = rows.unit_weights * (evaluate(rounded, rows.columns) - predicted)
        if shift @ shift <= allowed:
            return rounded
    return program


def with_digits(program: Program, digits: int) -> Program:
    """The program with its fitted constants rounded to this many significant digits."""

    def rounded(value: float) -> float:
        return float(f"{value:.{digits}g}")

    def round_off(leaf: Program) -> Program:
        if isinstance(leaf, Lookup):
            return leaf.at_values(rounded(leaf.value), np.array(list(map(rounded, leaf.values))))
        if type(leaf) is not Parameter:
            return leaf
        value = rounded(leaf.value)
        kind = Recognized if abs(value) == 1 and not leaf.name else Parameter  # nobody writes 1*x
        return kind(value, leaf.name, leaf.tie)

    return with_leaves(program, round_off)
