"""How a computed column is defined. None looks at a later row, or at another group."""

from typing import Any, NamedTuple

from polyfunc.language.canonical import divide, multiply, subtract
from polyfunc.language.loops import Vector
from polyfunc.language.program import TWO, Column, Program


class Lag(NamedTuple):
    """The value of `source` some rows earlier."""

    source: Column
    steps: int


class Change(NamedTuple):
    """A difference of `source` between neighbouring rows, or its quotient by that of `time`.

    Attributes:
        word: "diff", "rate", or "second_rate": the second derivative of the parabola through
            three rows, which differs from a rate of a rate where times are uneven.
        program: The same thing, written over plain columns and their lags.
    """

    word: str
    source: Column
    time: Column
    program: Program


class Reading(NamedTuple):
    """What a user's data-access primitive makes of a vector or, with none, of the whole row."""

    reader: Any
    vector: Vector | None


def changes(values: list[Column], times: list[Column], order: int) -> dict[str, Program]:
    """The differences of this order (1 or 2) of `values[0]`, by their nested words.

    Both lists hold a column and then its lags.
    """
    steps = [subtract(values[k], values[k + 1]) for k in range(order)]
    spans = [subtract(times[k], times[k + 1]) for k in range(order)]
    rates = [divide(step, span) for step, span in zip(steps, spans, strict=True)]
    if order == 1:
        return {"diff": steps[0], "rate": rates[0]}
    return {
        "diff": subtract(*steps),
        "rate": divide(subtract(*rates), spans[0]),
        "second_rate": divide(multiply(TWO, subtract(*rates)), subtract(times[0], times[2])),
    }
