"""What a column holds, judged by its name and its values."""

import re
from enum import Enum

import numpy as np
import pandas as pd
from pandas.api import types

from polyfunc.data.cells import DURATION
from polyfunc.data.values import parse_numbers


class Kind(Enum):
    NUMBER = "number"
    BOOLEAN = "boolean"
    CATEGORY = "category"
    DATE = "date"
    DURATION = "duration"
    IDENTIFIER = "identifier"
    EMPTY = "empty"


_KIND_OF_DTYPE = {
    "boolean": Kind.BOOLEAN,
    "categorical": Kind.CATEGORY,
    **dict.fromkeys(("date", "datetime", "datetime64", "period"), Kind.DATE),
    **dict.fromkeys(("time", "timedelta", "timedelta64"), Kind.DURATION),
}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?|[12]\d{3}-(0[1-9]|1[0-2])")
_SAVED_INDEX = re.compile(r"|Unnamed: \d+(\.\d+)?|level_0|__index_level_\d+__")
_NUMBER_WORD = r"[\W_]*(#|n[or]\.?|num|number|index|code([\W_]*number)?)?"
_KEY = re.compile(
    rf"(?i:((.*[\W_])?(id|uuid|guid)|subject|patient|participant){_NUMBER_WORD}|id_.*)"
    r"|.*[a-z]I[Dd]"
)
# Not n, t, x, year, trial number or atomic number: laws are written in those.
_QUANTITIES = (
    "atomic|mass|proton|neutron|carbon|quantum|wave|mode|harmonic|reynolds|mach|prandtl|nusselt"
    "|rayleigh|octane|copy|cell|particle|trial|step|cycle|iteration|generation|day|week|month|year"
)
_COUNTER = re.compile(
    r"(?i:#|n[or]\.?|idx|index|rownames?|pid|pin|apn"
    rf"|(row|line|obs|observation|record|case|sample|serial|parcel){_NUMBER_WORD})"
    rf"|(?!(?i:(.*[\W_])?({_QUANTITIES})))"
    r".*((\W|_|[a-z](?=[A-Z]))(?i:n[or]\.?|nbr|num|number|code|key)|#)"
)
_UNIQUE_SHARE = 0.8


def kind_of(values: pd.Series) -> Kind:
    """Floats are numbers, and a `category` dtype is a category, so a dtype overrules the name."""
    present = values.dropna() if values.hasnans else values
    if present.empty:
        return Kind.EMPTY
    if kind := _KIND_OF_DTYPE.get(types.infer_dtype(present)):
        return kind
    name = str(values.name)
    # pandas stores integers as floats once one of them is missing.
    may_be_whole = values.hasnans and types.is_float_dtype(values)
    if types.is_integer_dtype(values) or (may_be_whole and present.round().equals(present)):
        return _kind_of_integers(name, present)
    if types.is_numeric_dtype(values):
        return Kind.NUMBER
    counts = present.astype(str).value_counts()
    if _KEY.fullmatch(name):
        return Kind.IDENTIFIER if _are_unique(counts) else Kind.CATEGORY
    # A stray word among numbers or dates must become an error, and not a reason for categories.
    if is_most(parse_numbers(counts.index.to_series().str.replace(",", "")).notna(), counts):
        return Kind.NUMBER
    for kind, pattern in ((Kind.DATE, _ISO_DATE), (Kind.DURATION, DURATION)):
        if is_most([bool(pattern.fullmatch(text)) for text in counts.index], counts):
            return kind
    return Kind.IDENTIFIER if _are_unique(counts) else Kind.CATEGORY


def is_most(chosen: pd.Series | list[bool], counts: pd.Series) -> bool:
    """Whether the chosen values are most of the distinct ones, or fill most of the rows."""
    mask = np.asarray(chosen, bool)
    return bool(2 * mask.sum() > len(counts) or 2 * counts[mask].sum() > counts.sum())


def _kind_of_integers(name: str, values: pd.Series) -> Kind:
    """Row numbers and the n of a law look alike, so only the name can tell them apart."""
    if _SAVED_INDEX.fullmatch(name) or (_COUNTER.fullmatch(name) and values.is_unique):
        return Kind.IDENTIFIER
    if _KEY.fullmatch(name):
        return Kind.IDENTIFIER if _are_unique(values.value_counts()) else Kind.CATEGORY
    return Kind.NUMBER


def _are_unique(counts: pd.Series) -> bool:
    return bool((counts == 1).sum() >= _UNIQUE_SHARE * counts.sum())
