"""Quantities that follow from a formula's constants, with errors by the delta method."""

import math

import numpy as np
import pandas as pd

from polyfunc.data.schema import listed
from polyfunc.fitting.evaluation import evaluate
from polyfunc.inference.estimate import Estimate
from polyfunc.language.lexer import words_of
from polyfunc.language.parser import parse
from polyfunc.language.types import Type
from polyfunc.stats.constants import Constants

_ONE_ROW = np.zeros((1, 1))


def derived(found: Estimate, expression: str, level: float) -> pd.Series:
    """The `value`, `std_error`, `ci_low` and `ci_high` of an expression in the constants' names."""
    known, places = found.table()["value"], found.places
    if found.levels and "[" in expression:
        raise ValueError(
            "derived takes the population's constants, not the values of single levels."
        )
    start = {word.name: known[word.name] for word in words_of(expression) if word.name in known}
    program = parse(expression, [], start)
    constants = Constants(program)
    names = [str(node.name) for node in constants.nodes]
    if unknown := [name for name in names if name not in known]:
        raise ValueError(
            f"{unknown[0]!r} is not a fitted constant. The formula has"
            f" {listed(list(known.index)) if len(known) else 'none'}."
        )
    if program.type is not Type.NUMBER:
        raise ValueError(f"The expression must give a number, not a {program.type.value}.")
    value = float(evaluate(program, _ONE_ROW)[0])
    if not math.isfinite(value):
        raise ValueError(f"{expression} is undefined at the fitted constants, {start}.")
    error = math.nan  # as that of a threshold is, and of a constant at its bound
    if set(names) <= places.keys() - set(found.at_bounds):
        slopes = np.zeros((len(found.values), 1))
        slopes[[places[name] for name in names]] = constants.slopes(
            constants.values, _ONE_ROW, np.ones(1)
        )
        error = float(found.errors_along(slopes)[0])
    margin = found.quantile(level) * error
    ends = {"ci_low": value - margin, "ci_high": value + margin}
    return pd.Series({"value": value, "std_error": error} | ends, name=expression)
