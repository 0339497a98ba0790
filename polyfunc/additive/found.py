"""Take the formulas of a search for laws apart into terms that are safe on any ordinary row."""

import math
from collections.abc import Iterable

import numpy as np

from polyfunc.additive.factors import rounded_down
from polyfunc.explain.terms import unlinked
from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.sample import Sample, joined
from polyfunc.inference.present import with_digits
from polyfunc.language import optional
from polyfunc.language.canonical import body_of, terms_of
from polyfunc.language.loops import Loop
from polyfunc.language.program import (
    LOOKUPS,
    LOOP_VARIABLE,
    Call,
    Column,
    Number,
    Parameter,
    Power,
    Program,
    Threshold,
    bits,
    columns_of,
    with_leaves,
)
from polyfunc.language.reading import arrange
from polyfunc.language.types import Type
from polyfunc.selection.prior import WAVES
from polyfunc.selection.safety import Probes
from polyfunc.settings import settings

_DIGITS = 4
_PROBED_ROWS = 32
_BEYOND = 0.25  # of a column's range


def found_terms(formulas: Iterable[Program], sample: Sample) -> list[Program]:
    """Their short terms, with the constants inside them fixed, and with floors where needed."""
    bodies = dict.fromkeys(
        body_of(term) for formula in formulas for term in terms_of(unlinked(formula)[1])
    )
    short = (
        with_leaves(with_digits(arrange(body), _DIGITS), _fixed)
        for body in bodies
        if body.args and not body.uses & LOOKUPS and columns_of(body)
        if body.size <= settings.prices.longest
        if all(_makes_sense(node, sample) for node in body.nodes())
    )
    safe = (_made_safe(body, sample) for body in dict.fromkeys(short))
    return [body for body in safe if body]


def _makes_sense(node: Program, sample: Sample) -> bool:
    """A high power or a piece of a wave can stand for any bend, and misleads its reader."""
    if isinstance(node, Power) and isinstance(node.exponent, Number):
        return abs(node.exponent.value) <= settings.growth.highest_power
    if isinstance(node, Call) and bits(node.primitive) & WAVES and not node.uses & LOOP_VARIABLE:
        return bool(
            np.ptp(evaluate(node.args[0], sample.columns)) > settings.growth.turns * math.tau
        )
    return True


def _fixed(leaf: Program) -> Program:
    return Threshold(leaf.value) if isinstance(leaf, Parameter) else leaf


def _made_safe(body: Program, sample: Sample) -> Program | None:
    """As it is, or with a floor under each amount at whose zero it fails."""
    values = evaluate(body, sample.columns)
    if not np.isfinite(values).all():
        return None
    if any(isinstance(node, Loop) for node in body.nodes()):
        return body  # its columns cannot be varied one at a time
    leeway = settings.growth.leeway * np.ptp(values)
    for column in (column for column in columns_of(body) if column.type is Type.NUMBER):
        own = sample.columns[column.index]
        probes = Probes(_probe_rows(column, sample), values.min() - leeway, values.max() + leeway)
        if not probes.admit(body):
            body = _floored(body, column, rounded_down(float(own.min())))
            if not probes.admit(body):
                return None
    return body


def _floored(body: Program, column: Column, floor: float) -> Program:
    floored = Call(optional.maximum, (column, Threshold(floor)))
    return with_leaves(body, lambda leaf: floored if leaf == column else leaf)


def _probe_rows(column: Column, sample: Sample) -> np.ndarray:
    """A few rows, with this column at zero and somewhat past each end of its range."""
    own, rows = sample.columns[column.index], sample.thinned(_PROBED_ROWS)
    reach = _BEYOND * np.ptp(own)
    stops = [0.0, own.min() - reach, own.max() + reach]
    probes = joined([rows] * len(stops)).columns
    probes[column.index] = np.repeat(stops, len(rows))
    return probes
