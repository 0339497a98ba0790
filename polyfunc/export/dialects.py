"""How each database spells a formula's operations, as templates with `#1`, `#2`, ...

Every operation is total: where `predict` has NaN it gives NULL or NaN, and never an error.
Besides the functions that formulas call, there are:

- `root`, `any_power`: a power that is fractional and positive, and one that may be anything.
- `divisor`: a zero may give NULL. `infinite_quotient`, `infinite_log`: a zero gives infinity.
- `wide_product`, `wide_quotient`: 0 or infinity beyond floating point, where that would raise.
- `comparable`: NULL for NaN. `finite`: NULL for infinity too.
- `place_of`: where a value first is among `candidate`s, each made of a value and its place.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from polyfunc.data.kinds import Kind


class Cast(NamedTuple):
    """How a cell of any type becomes a number: NULL if it is empty, and seconds if it is a time."""

    value: str
    is_valid: str


@dataclass(frozen=True)
class Dialect:
    """One database's SQL.

    Attributes:
        quote: What encloses a name.
        float_suffix: What makes a literal such as 1.5 a double.
        operations: By name. Any other is the function of that name.
        let: Evaluates `#1` with the names that `#2` binds, which is a list of `binding`s.
        binding: Gives the value `#2` the name `#1`, by which it is read as `bound`.
        raises_on_overflow: Whether arithmetic that overflows or underflows is an error.
        max_nesting: How deeply its parser lets brackets nest, if that is a practical limit.
    """

    quote: str
    float_suffix: str
    casts: Mapping[Kind, Cast]
    operations: Mapping[str, str]
    let: str
    binding: str = "#2 AS #1"
    bound: str = "#1"
    raises_on_overflow: bool = False
    max_nesting: float = math.inf


def _erf() -> str:
    """The trapezoid rule on its Fourier integral, which is exact to rounding while |x| < 6."""
    waves = [f"{math.exp(-(n * n) / 16) / n:.16e}*SIN({n / 2}*#1)" for n in range(1, 24)]
    total = " + ".join(f"({' + '.join(waves[k::4])})" for k in range(4))  # for a low tree
    return (
        f"CASE WHEN ABS(#1) < 6 THEN 2/PI()*(#1/4 + {total})"
        " WHEN #1 < 0 THEN -1 WHEN -#1 < 0 THEN 1 END"
    )


def _gamma(infinity: str) -> str:
    """Stirling's series at |x| + 10, brought down by the recurrence, and reflected if x < 0."""
    z = "(ABS(#1) + 10)"
    divisors = {1: 12, 3: -360, 5: 1260, 7: -1680, 9: 1188}
    series = " + ".join(f"POWER({z}, -{power})/{each}" for power, each in divisors.items())
    rising = "*".join(f"(ABS(#1) + {k})" for k in range(10))
    log = f"({z} - 0.5)*LN({z}) - {z} + LN(2*PI())/2 + {series} - LN({rising})"
    return (
        f"CASE WHEN -#1 < -171.6 THEN {infinity}"
        f" WHEN #1 = FLOOR(#1) THEN CASE WHEN #1 > 0 THEN ROUND(EXP({log})) END"
        f" WHEN -#1 < 0 THEN EXP({log}) WHEN #1 < -170 THEN 0"
        f" ELSE -PI()/(#1*SIN(PI()*#1))*EXP(-({log})) END"
    )


def _floored(remainder: str) -> str:
    """Gives an exact remainder the sign of its divisor."""
    return (
        f"CASE WHEN #2 = 0 THEN NULL WHEN SIGN({remainder})*SIGN(#2) < 0 THEN {remainder} + #2"
        f" ELSE {remainder} END"
    )


_SHARED = {
    "not": "(NOT COALESCE(#1, 1 = 0))",
    "if": "CASE WHEN #1 THEN #2 ELSE #3 END",
    "log": "LN(#1)",
    "root": "CASE WHEN #1 >= 0 THEN POWER(#1, #2) END",
    "divisor": "#1",
    "place_of": "CASE #1 #2 END",
    "candidate": "WHEN #1 THEN #2",
    "round": "CASE WHEN #1 - FLOOR(#1) = 0.5 THEN 2*ROUND(#1/2) ELSE ROUND(#1) END",
    "erf": _erf(),
    # POWER gives 1 for inf**0 and for 1**inf, which have no value in a formula.
    "any_power": "CASE WHEN #1 > 0 THEN EXP(#2*LN(#1))"
    " WHEN #1 = 0 OR #1 < 0 AND #2 = FLOOR(#2) THEN POWER(#1, #2) END",
}

_SUBQUERY = "(SELECT #1 FROM (SELECT #2 LIMIT 1 OFFSET 0) AS args)"  # OFFSET prevents inlining

_IS_NUMERIC = "CAST(#1 AS NUMERIC) = #1"  # the comparison converts only text that is a number
_CLOCK = (
    "(1 - 2*(#1 LIKE '-%'))*(3600.0*ABS(CAST(#1 AS INTEGER))"
    " + 60*SUBSTR(#1, INSTR(#1, ':') + 1, 2) + SUBSTR(#1, INSTR(#1, ':') + 4))"
)
_REAL = "CAST(NULLIF(#1, '') AS REAL)"

SQLITE = Dialect(
    quote="`",  # it reads a name in double quotes as a string, if no column has that name
    float_suffix="",
    casts={
        Kind.NUMBER: Cast(_REAL, _IS_NUMERIC),
        Kind.DATE: Cast(
            # Rounding to milliseconds removes the error of so large a number of days.
            "ROUND(86400*(JULIANDAY(#1) - JULIANDAY('1970-01-01')), 3)",
            "#1 LIKE '____-__-__%' AND JULIANDAY(#1) IS NOT NULL",
        ),
        Kind.DURATION: Cast(
            f"CASE WHEN INSTR(#1, ':') THEN {_CLOCK} ELSE {_REAL} END",
            f"{_IS_NUMERIC} OR #1 GLOB '*:[0-9][0-9]*' AND #1 NOT GLOB '*[^0-9:.-]*'",
        ),
    },
    operations=_SHARED
    | {
        "comparable": "#1",
        "finite": "NULLIF(NULLIF(#1, 9e999), -9e999)",
        "infinite_quotient": "CASE WHEN #2 = 0 THEN #1*POWER(#2, -1) ELSE #1/#2 END",
        "infinite_log": "CASE WHEN #1 = 0 THEN -9e999 ELSE LN(#1) END",
        "sign": "CAST(SIGN(#1) AS REAL)",
        "erf": f"CAST({_erf()} AS REAL)",
        "mod": _floored("MOD(#1, #2)"),
        "gamma": _gamma("9e999"),
    },
    let=_SUBQUERY,
    max_nesting=7,  # before version 3.46, its parser's stack holds 100 tokens
)

# These two raise an error outside a function's domain, and sort NaN above every number.
_INFINITY = "'Infinity'::FLOAT8"
_STRICT = _SHARED | {
    **{
        name: f"CASE WHEN {domain} THEN {name.upper()}(#1) END"
        for domain, names in {
            "#1 >= 0": ["sqrt"],
            "#1 >= 1": ["acosh"],
            "ABS(#1) <= 1": ["asin", "acos", "atanh"],
            "ABS(#1) < 1e15": ["sin", "cos", "tan"],
        }.items()
        for name in names
    },
    "log": "CASE WHEN #1 > 0 THEN LN(#1) END",
    "infinite_log": f"CASE WHEN #1 > 0 THEN LN(#1) WHEN #1 = 0 THEN -{_INFINITY} END",
    "sign": "CASE WHEN #1 <> 'NaN' THEN SIGN(#1)::FLOAT8 END",
    "max": "GREATEST(COALESCE(#1, 'NaN'), COALESCE(#2, 'NaN'))",
    "min": "(-GREATEST(COALESCE(-#1, 'NaN'), COALESCE(-#2, 'NaN')))",
}

_TEXT = "NULLIF(#1::TEXT, '')"
_DECIMAL = "[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?"
_DURATION = "(-?[0-9]+ days? )?[-+]?[0-9]+:[0-9]{2}(:[0-9.]+)?"
_IS_DURATION = f"#1::TEXT ~ '^({_DECIMAL}|{_DURATION})$'"
_DATE = Cast(
    # A time with no zone counts as UTC, whatever the connection's zone.
    f"CASE WHEN #1::TEXT ~ '.*:.*[-+Z].*' THEN EXTRACT(EPOCH FROM {_TEXT}::TIMESTAMPTZ)"
    f" ELSE EXTRACT(EPOCH FROM {_TEXT}::TIMESTAMP) END::FLOAT8",
    "#1::TEXT ~ '^[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][-+0-9:. Z]+)?$'",
)

DUCKDB = Dialect(
    quote='"',
    float_suffix="e0",
    casts={
        Kind.NUMBER: Cast(
            "NULLIF(TRY_CAST(#1 AS DOUBLE), 'NaN')", "TRY_CAST(#1 AS DOUBLE) IS NOT NULL"
        ),
        Kind.DATE: _DATE,
        Kind.DURATION: Cast(
            "COALESCE(TRY_CAST(#1::TEXT AS DOUBLE), EPOCH(TRY_CAST(#1::TEXT AS INTERVAL)))",
            _IS_DURATION,
        ),
    },
    operations=_STRICT
    | {
        # Its NULLIF is a macro, which would double the expression at each level.
        "comparable": "CASE WHEN NOT ISNAN(#1) THEN #1 END",
        "finite": "CASE WHEN ISFINITE(#1) THEN #1 END",
        # Its CASE would copy the subject for each candidate.
        "place_of": "LIST_POSITION([#2], COALESCE(#1, 'NaN'))",
        "candidate": "#1,",
        # Version 1 has the wrong sign for ATANH(-1).
        "atanh": "CASE WHEN ABS(#1) <= 1 THEN SIGN(#1)*ATANH(ABS(#1)) END",
        "infinite_quotient": "(#1/#2)",
        "mod": _floored("#1 % #2"),
        "gamma": "CASE WHEN #1 > 0 OR #1 <> FLOOR(#1) THEN GAMMA(#1) END",
    },
    let="[#1 FOR args IN [{#2}]][1]",  # it would run a subquery as a join
    binding="#1: #2",
    bound="args.#1",
)


def _within_range(log: str, value: str, overflow: str) -> str:
    """A value, given the logarithm of its magnitude. The margin leaves room to add such values."""
    return f"CASE WHEN {log} < -700 THEN 0 WHEN {log} > 700 THEN {overflow} ELSE {value} END"


def _remainder() -> str:
    """It has no remainder of doubles. Each half of the divisor's bits has an exact multiple."""
    quotient, high = "TRUNC(#1/#2)", "(134217729*#2 - (134217729*#2 - #2))"
    rest = f"#1 - {quotient}*{high} - {quotient}*(#2 - {high})"
    return f"CASE WHEN ABS(#1) < ABS(#2) AND #2 <> 'NaN' THEN #1 ELSE {rest} END"


_OVER_ZERO = f"ATAN2(#2, -1)*{_INFINITY}"  # 1/#2, with the sign of that zero

POSTGRESQL = Dialect(
    quote='"',
    float_suffix="::FLOAT8",
    casts={
        Kind.NUMBER: Cast(
            f"NULLIF({_TEXT}::FLOAT8, 'NaN')", f"#1::TEXT ~ '^ *({_DECIMAL}|NaN) *$'"
        ),
        Kind.DATE: _DATE,
        Kind.DURATION: Cast(f"EXTRACT(EPOCH FROM {_TEXT}::INTERVAL)::FLOAT8", _IS_DURATION),
    },
    operations=_STRICT
    | {
        "comparable": "NULLIF(#1, 'NaN')",
        "finite": "NULLIF(NULLIF(NULLIF(#1, 'NaN'), 'Infinity'), '-Infinity')",
        "divisor": "NULLIF(#1, 0)",
        "infinite_quotient": f"CASE WHEN #2 = 0 THEN #1*{_OVER_ZERO} ELSE #1/#2 END",
        "wide_product": "CASE WHEN #1 = 0 OR #2 = 0 THEN #1*#2 ELSE "
        + _within_range("LN(ABS(#1)) + LN(ABS(#2))", "#1*#2", f"{_INFINITY}*#1*#2")
        + " END",
        "wide_quotient": f"CASE WHEN #2 = 0 THEN #1*{_OVER_ZERO} WHEN #1 = 0 THEN #1/#2 ELSE "
        + _within_range("LN(ABS(#1)) - LN(ABS(#2))", "#1/#2", f"{_INFINITY}*#1/#2")
        + " END",
        "any_power": f"CASE WHEN #1 = 0 AND #2 < 0 THEN {_INFINITY}"
        " WHEN #1 = 0 THEN POWER(#1, ABS(#2)) WHEN #1 > 0 OR #2 = FLOOR(#2) THEN "
        + _within_range(
            "#2*LN(ABS(#1))",
            "POWER(#1, #2)",
            f"CASE WHEN #1 < 0 THEN POWER(-1, #2) ELSE 1 END*{_INFINITY}*(#2*LN(ABS(#1)))",
        )
        + " END",
        "exp": _within_range("#1", "EXP(#1)", f"{_INFINITY}*#1"),
        "round": "ROUND(#1)",
        "mod": _floored(_remainder()),
        "gamma": _gamma(_INFINITY),
    },
    let=_SUBQUERY,
    raises_on_overflow=True,
)

DIALECTS = {"sqlite": SQLITE, "duckdb": DUCKDB, "postgresql": POSTGRESQL}
