# mypy: allow-untyped-defs
"""Helpers whose source is copied into exported code, which may import only what this does."""

import datetime
import math

import numpy as np


def _is_missing(value):
    return not isinstance(value, str) and str(value) in ("None", "nan", "NaT", "<NA>")


def _numbers(values, missing=np.nan):
    values = np.asarray(values)
    if values.dtype == object:
        values = np.array([np.nan if _is_missing(value) else float(value) for value in values])
    values = values.astype(float)
    return np.where(np.isnan(values), missing, values)


def _labels(values, missing, aliases=None):
    """A whole number reads the same whether it is stored as 2 or as 2.0."""
    values = [missing if _is_missing(value) else value for value in values]
    texts = [str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in values]
    return np.array([(aliases or {}).get(text, text) for text in texts], dtype=object)


def _days(values, since):
    """A time with no zone counts as UTC."""

    def seconds(value):
        moment = datetime.datetime.fromisoformat(str(getattr(value, "start_time", value)))
        return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()

    return [np.nan if _is_missing(v) else (seconds(v) - seconds(since)) / 86400 for v in values]


def _seconds(values):
    def seconds(value):
        if isinstance(value, np.timedelta64):
            return value / np.timedelta64(1, "s")
        if isinstance(value, datetime.timedelta):
            return value.total_seconds()
        hours, minutes, rest = map(float, str(value).lstrip("-").split(":"))
        return (3600 * hours + 60 * minutes + rest) * (-1 if str(value).startswith("-") else 1)

    return [np.nan if _is_missing(value) else seconds(value) for value in values]


def _series(times, groups=None):
    """The rows of each group, in time order."""
    groups = np.zeros(len(times)) if groups is None else np.unique(groups, return_inverse=True)[1]
    order = np.lexsort((times, groups))
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)


def _lag(values, steps, series):
    """A row that has no such history gets NaN."""
    lagged = np.full(len(values), np.nan, dtype=np.result_type(values, float))
    for rows in series:
        lagged[rows[steps:]] = values[rows[:-steps]]
    return lagged


def _recur(values, kept, gain, series):
    """s[t] = kept*s[t-1] + gain*values[t], from the first value of each series."""
    states = np.empty(len(values))
    for rows in series:
        state = np.nan
        for row in rows:
            states[row] = state = (
                values[row] if np.isnan(state) else kept * state + gain * values[row]
            )
    return states


def _power(base, exponent):
    """Unlike `**`, it gives no value to NaN**0, inf**0, 1**NaN or (-inf)**1.5."""
    is_whole = (base <= 0) & (exponent == np.rint(exponent))
    return np.where(is_whole, np.float_power(base, exponent), np.exp(exponent * np.log(base)))


def _erf(values):
    return np.vectorize(math.erf, otypes=[float])(values)


def _gamma(values):
    def gamma(x):
        try:
            return math.gamma(x)
        except OverflowError:
            return math.inf
        except ValueError:
            return math.nan

    return np.vectorize(gamma, otypes=[float])(values)


def _position(find, terms, first):
    return np.where(np.isnan(terms).any(axis=0), np.nan, first + find(terms, axis=0))


def _steps_until(terms, bound):
    """How many terms it takes for their sum to pass the bound; at most, all of them."""
    excess = np.cumsum(terms, axis=0) - bound
    stops = ~(excess <= 0)
    stops[-1] = True
    last = stops.argmax(axis=0)
    return np.where(np.isnan(excess[last, np.arange(len(last))]), np.nan, last + 1.0)


def _attempt(function, *arguments):
    try:
        return function(*arguments)
    except ArithmeticError, ValueError, AssertionError, LookupError:
        return np.nan


def _apply(function, *arguments):
    """A function of numbers, on each row: NaN where it fails, or an argument has no value."""
    function = getattr(function, "value", function)  # which knows a polyfunc primitive's domain

    def value(*row):
        return _attempt(function, *row) if np.isfinite(row).all() else np.nan

    return np.vectorize(value, otypes=[float])(*arguments)


def _read(function, rows):
    return [_attempt(function, row) for row in rows]


def _records(table):
    """The rows, whose cells can be read as `row.mass` or `row["body mass"]`."""

    class Record:
        def __init__(self, cells):
            self.__dict__.update(cells)

        def __getitem__(self, name):
            return getattr(self, name)

    names = list(getattr(table, "columns", table))
    columns = [[np.nan if _is_missing(cell) else cell for cell in table[name]] for name in names]
    return [Record(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _look_up(labels, table, otherwise):
    """Each row's value of a constant that has one for each level."""
    return np.array([table.get(label, otherwise) for label in labels], float)


def _classes_at(answers, classes):
    """A row with the answer -1 has no class, and gets None."""
    return (
        classes[answers] if (answers >= 0).all() else np.array([*classes.tolist(), None])[answers]
    )


def _probabilities(scores, outcomes, tests, classes):
    """Each of the first `tests` log-odds is against all later ones. The rest are in contest."""
    scores = np.where(np.isfinite(scores).all(axis=0), scores, np.nan)
    shares, left = np.zeros((classes, 1)) * scores[0], 1.0
    for outcome, odds in zip(outcomes, scores[:tests], strict=False):
        shares[outcome], left = left / (1 + np.exp(-odds)), left / (1 + np.exp(odds))
    rivals = np.exp(scores[tests:] - scores[tests:].max(axis=0))
    shares[outcomes[tests:]] = left * rivals / rivals.sum(axis=0)
    return shares.T
