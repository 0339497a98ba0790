"""Make a finalist fit to print: simple constants recognised, and no more digits than it needs."""

import math
from dataclasses import replace

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.fitter import EXACT_LOSS, Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.fitting.thresholds import place_thresholds
from polyfunc.language.exact import simplest_between
from polyfunc.language.program import (
    Constant,
    Parameter,
    Power,
    Program,
    Recognized,
    with_leaves,
    with_node,
)
from polyfunc.language.reading import arrange
from polyfunc.stats.estimate import Estimate, estimate

# How much of a coincidence, in nats, a simple value must be. Exponents are usually simple.
_COEFFICIENT_SURPRISE, _EXPONENT_SURPRISE = 5.0, 2.0
_FEWEST_DIGITS = 4
_ROUNDING_SHARE = 1e-7  # of the loss, that rounding the constants may add


def present(
    program: Program, sample: Sample, fitter: Fitter, robust: bool = False
) -> Estimate | None:
    """The program as it is printed and predicts, or None if it is undefined on some row."""
    fit = fitter.fit([place_thresholds(arrange(program), sample)], sample)[0]
    if fit.loss == math.inf:
        return None
    measured = found = estimate(fit.program, sample, robust=robust)
    while simpler := _recognize_one(found, sample, fitter):
        found = estimate(simpler, sample, robust=robust)
    # The table of constants shows what was measured, beside the simple value that is printed.
    return replace(measured, program=_rounded(found.program, sample), rmse=found.rmse, r2=found.r2)


def _recognize_one(found: Estimate, sample: Sample, fitter: Fitter) -> Program | None:
    """Fix the constant whose nearness to a simple value is least likely to be chance."""
    program, claims = found.program, []
    fitted = [(path, node) for path, node in program.walk() if isinstance(node, Parameter)]
    for (path, node), error in zip(fitted, found.std_errors.tolist(), strict=True):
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
        claims.append((surprise, path, math.copysign(form.value, node.value)))
    surprise, path, value = max(claims, default=(0.0, (), 0.0))
    if surprise <= 0:
        return None
    simpler = _refit_others(with_node(program, path, Recognized(value)), sample, fitter)
    before, after = (sample.loss(evaluate(p, sample.columns)) for p in (program, simpler))
    return simpler if after <= before * (1 + 10 / found.freedom) + EXACT_LOSS else None


def _refit_others(program: Program, sample: Sample, fitter: Fitter) -> Program:
    held = with_leaves(program, lambda n: Constant(n.value) if isinstance(n, Recognized) else n)
    values = iter(fitter.fit([held], sample)[0].values)
    return with_leaves(program, lambda n: Parameter(next(values)) if type(n) is Parameter else n)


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

    def round_off(leaf: Program) -> Program:
        return Parameter(float(f"{leaf.value:.{digits}g}")) if type(leaf) is Parameter else leaf

    return with_leaves(program, round_off)
