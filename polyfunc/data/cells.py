"""What the text in one cell may mean."""

import re
import unicodedata
import warnings
from typing import Any, NamedTuple

import pandas as pd

_TELLING_ROWS = 50
MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>"})
BOOLEANS: dict[str, object] = {"true": True, "false": False}
# These are gaps among numbers, but among labels "none" or "-" can be a label.
_GAP = re.compile(
    r"[-\u2013\u2014.?]*|n\.?/?[ad]\.?|nan|nat|none|null|missing|<na>|#n/a|#[a-z/0]+[!?]",
    re.IGNORECASE,
)
_CONTROLS = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\ufeff]")
_TYPOGRAPHY = str.maketrans("\u2212\u2013\uff0d\uff0b\uff0e\uff0c\u2019", "---+.,'")
_PLAIN_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?")
_NUMBER = re.compile(
    r"(?P<open>\()?(?P<sign>[-+])?(?:(?P<currency>[$€£¥]) ?(?P<late_sign>-)?)?"
    r"(?P<point>(?=\d*\.))?(?P<digits>[.,]?\d+(?:[.,' ]\d+)*\.?)"
    r"(?:(?:[eE]|[dD](?(point)|(?=[-+])))(?P<exponent>[-+]?\d+))?(?P<last_sign>-)?"
    r"(?P<unit> ?[%$€£¥]| ?°[CF]?|(?<!\.) [^\W\d][^\s()]{0,7})?(?(open)\))"
)
_DIGITS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([,' ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d+)?"),
}
_TO_PYTHON = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}

NUMERIC_DATE = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(?:\d{4}|\d\d)(?:,? \d\d?:\d\d.*)?")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = re.compile(
    rf"{NUMERIC_DATE.pattern}|(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[- ]{_MONTH}[- ]\d\d(\d\d)?"
    rf"|{_MONTH}[- ](\d\d?,? )?\d{{4}})(,?[ T]\d\d?:\d\d.*)?"
    r"|[12]\d{3}[-/](0[1-9]|1[0-2])|(0[1-9]|1[0-2])/[12]\d{3}",
    re.IGNORECASE,
)
DURATION = re.compile(r"(\d{1,6}):([0-5]\d)(?::([0-5]\d))?(\.\d+)?(?: ?([AaPp])[Mm])?")


class Number(NamedTuple):
    """A number as written. `values` has its value under each decimal mark that fits it."""

    values: dict[str, float]
    unit: str

    def under(self, mark: str) -> float:
        """Its value with this decimal mark, or with the other if only that fits."""
        return self.values.get(mark, next(iter(self.values.values())))


class ReadingWarning(UserWarning):
    """A file was read in a way that its owner should check."""


def notify(message: str) -> None:
    warnings.warn(message, ReadingWarning, stacklevel=2)


def first_few(items: list[str], most: int = 12) -> str:
    return ", ".join(items[:most]) + f" and {len(items) - most} more" * (len(items) > most)


def warn_not_data(what: str, rows: dict[Any, list[str]]) -> None:
    """Name rows that are left out, by number, and show the cells of the first."""
    numbers = first_few(list(map(str, rows)))
    shown = ", ".join(filter(None, next(iter(rows.values()))))[:60]
    subject = f"Rows {numbers} are" if len(rows) > 1 else f"Row {numbers} is"
    notify(f"{subject} read as {what}, not data: {shown!r}.")


def tidy(cell: object) -> str:
    """A cell as one line of text, without what cannot be seen."""
    if not isinstance(cell, str):
        if pd.isna(cell):  # type: ignore[call-overload]
            return ""
        return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    visible = cell if cell.isprintable() else _CONTROLS.sub("", cell)
    return " ".join(unicodedata.normalize("NFC", visible).split())


def is_gap(text: str) -> bool:
    return bool(_GAP.fullmatch(text))


def is_value(text: str) -> bool:
    """Whether the text is a number, a date or a time, which a column's name seldom is."""
    is_number = _PLAIN_NUMBER.fullmatch(text) or read_number(text)  # the first is far quicker
    return bool(is_number or DATE.fullmatch(text) or DURATION.fullmatch(text))


def is_word(text: str) -> bool:
    return not (is_value(text) or is_gap(text))


def holds_values(column: pd.Series) -> bool:
    texts = map(tidy, column.head(_TELLING_ROWS))
    return column.dtype.kind in "fiu" or sum(is_value(text) - is_word(text) for text in texts) > 0


def read_duration(match: re.Match[str]) -> pd.Timedelta:
    """As in spreadsheets, 8:15 is hours and minutes, and 8:15.3 is minutes and seconds."""
    first, second, third, fraction, half = match.groups("")
    parts = (0, first, second) if fraction and not third else (first, second, third or 0)
    hours, minutes, seconds = map(int, parts)
    hours = hours % 12 + 12 * (half in "Pp") if half else hours
    return pd.Timedelta(f"{hours}h {minutes}min {seconds}{fraction}s")


def read_number(text: str) -> Number | None:
    text = text.translate(_TYPOGRAPHY)
    if text.lstrip("+-").lower() in ("inf", "infinity"):
        return Number(dict.fromkeys(_DIGITS, float(text)), "")
    if not (match := _NUMBER.fullmatch(text)):
        return None
    is_negative = match["open"] or "-" in match.group("sign", "late_sign", "last_sign")
    sign, digits = "-" if is_negative else "", match["digits"]
    unit = (match["currency"] or "") + (match["unit"] or "").strip()
    # A percentage is a share, as spreadsheets store it.
    exponent = f"e{int(match['exponent'] or 0) - 2 * (unit == '%')}"
    values = {
        mark: float(sign + digits.translate(_TO_PYTHON[mark]) + exponent)
        for mark, pattern in _DIGITS.items()
        if pattern.fullmatch(digits)
    }
    return Number(values, unit) if values else None
