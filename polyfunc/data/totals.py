"""Rows that sum up other rows: totals, subtotals and means.

A row is left out only if its numbers bear out what its label, or its lack of one, suggests.
"""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from polyfunc.data.cells import is_value, is_word, notify, read_number, tidy, warn_not_data

_TOTAL = re.compile(r"((grand|sub)[- ]?)?(totals?|sum|summe|gesamt):?", re.IGNORECASE)
_MEAN = re.compile(r"(mean|average|avg)[.:]?", re.IGNORECASE)
_PHRASE = re.compile(r"\b((sub)?totals?|sum|(?P<mean>mean|average|avg))\b", re.IGNORECASE)
_SPREAD = re.compile(
    r"(s\.?[de]\.?m?|st(an)?d(ard)?\.? ?(dev|deviation|error)?|median|min|max|count|n)[.:]?",
    re.IGNORECASE,
)
_ROUNDING = 0.005
_TELLING_ROWS, _TELLING_COLUMNS = 50, 8
_LONGEST_DOUBTED = 10_000  # rows; to read a longer table's numbers twice takes a plain sign
_PATIENCE = 5  # rows of one kind that do not add up, after which that kind is data
_MOST_GROUPS = 50  # that a subtotal may span
# Chance makes short sums come out: 1, 2, 3. The less marks a row, the more terms it must sum.
_TERMS_IF_BLANK, _TERMS_IF_UNMARKED = 4, 8


class _Sign(NamedTuple):
    """What suggests that a row is a summary: a label, or a blank in place of one."""

    label: str

    @property
    def is_bare(self) -> bool:
        return bool(_TOTAL.fullmatch(self.label) or _MEAN.fullmatch(self.label))

    @property
    def is_mean(self) -> bool:
        return bool((phrase := _PHRASE.search(self.label)) and phrase["mean"])

    @property
    def kind(self) -> str:
        """Rows of one kind are judged together, such as "North total" and "South total"."""
        if self.is_bare or not self.label:
            return self.label.lower()
        return "named mean" if self.is_mean else "named total"


def without_totals(body: pd.DataFrame) -> pd.DataFrame:
    """The table without its summary rows. A warning names them, and any row that may be one."""
    signs = _signs(body)
    is_long = len(body) > _LONGEST_DOUBTED
    if len(body) < 3 or (is_long and _are_ratings(signs, body.head(_LONGEST_DOUBTED // 10))):
        return body
    numbers = _numbers(body)
    found = _with_spreads(_summaries(signs, numbers), body)
    _doubt_labels({p: sign for p, sign in signs.items() if p not in found}, body, found)
    if not found:
        _doubt_sums(numbers, body.index)
        return body
    warn_not_data("totals", {body.index[p]: list(map(tidy, body.iloc[p])) for p in sorted(found)})
    return body.drop(index=body.index[sorted(found)])


def _signs(body: pd.DataFrame) -> dict[int, _Sign]:
    """The rows that may be summaries, by place and in order."""
    labels: dict[int, str] = {}
    is_short = len(body) <= _LONGEST_DOUBTED
    for place, (_, column) in enumerate(body.items()):
        if place and (column.dtype.kind != "O" or _holds_numbers(column)):
            continue
        codes, texts = pd.factorize(column)
        telling = {
            code: tidy(text) for code, text in enumerate(texts.tolist()) if _is_telling(text)
        }
        for row in np.flatnonzero(np.isin(codes, [*telling] + [-1] * is_short)).tolist():
            labels[row] = labels.get(row) or telling.get(codes[row], "")
    return {row: _Sign(labels[row]) for row in sorted(labels)}


def _are_ratings(signs: dict[int, _Sign], head: pd.DataFrame) -> bool:
    """Whether the first rows show that all the signs, if any, are labels such as "Average"."""
    early = {place: sign for place, sign in signs.items() if place < len(head)}
    counts = Counter(early.values())
    recur = all(sign.is_mean and counts[sign] >= _PATIENCE for sign in set(signs.values()))
    return recur and not (early and _summaries(early, _numbers(head)))


def _is_telling(cell: object) -> bool:
    return isinstance(cell, str) and bool(_PHRASE.search(cell) or _TOTAL.fullmatch(cell.strip()))


def _holds_numbers(column: pd.Series) -> bool:
    cells = column.head(_TELLING_ROWS).map(tidy).tolist()
    return sum(map(is_value, cells)) > sum(map(is_word, cells))


def _numbers(body: pd.DataFrame) -> np.ndarray:
    """The first columns of numbers, by decimal mark, row and column. Other cells are NaN."""
    columns = (column for _, column in body.items() if _holds_numbers(column))
    numbers = np.full((2, len(body), _TELLING_COLUMNS), np.nan)
    for place, column in zip(range(_TELLING_COLUMNS), columns, strict=False):
        if column.dtype.kind in "fiu":
            numbers[..., place] = column
            continue
        codes, cells = pd.factorize(column, use_na_sentinel=False)
        read = (read_number(tidy(cell)) for cell in cells)
        values = [(n.under("."), n.under(",")) if n else (np.nan, np.nan) for n in read]
        numbers[..., place] = np.array(values)[codes].T
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _summaries(signs: dict[int, _Sign], numbers: np.ndarray) -> set[int]:
    """The rows that add up, if most of their kind do: "Average" may as well be a rating."""
    data, last = numbers.copy(), numbers.shape[1] - 1
    found: list[int] = []
    misses: Counter[str] = Counter()
    for place, sign in signs.items():
        if misses[sign.kind] >= _PATIENCE and place < last:
            continue
        starts = [*reversed(found[-_MOST_GROUPS:]), 0]
        spans = [data[:, start:place] for start in starts if start < place]
        if not place and sign.label:  # a total may head the table
            spans = [np.delete(numbers, [row for row in signs if signs[row].label], axis=1)]
        if any(_sums_up(numbers[:, place], span, sign) for span in spans):
            found.append(place)
            data[:, place] = np.nan
        else:
            misses[sign.kind] += 1
    hits = Counter(signs[place].kind for place in found)
    return {
        place
        for place in found
        if hits[kind := signs[place].kind] > misses[kind] or (place == last and not kind)
    }


def _sums_up(row: np.ndarray, span: np.ndarray, sign: _Sign) -> bool:
    counts = np.isfinite(span).sum(axis=1)
    expected = np.nansum(span, axis=1) / (np.maximum(counts, 1) if sign.is_mean else 1)
    # A number that names the group, such as its year, is repeated and not summed.
    is_key = (span == row[:, None]).sum(axis=1) == np.maximum(counts, 2)
    terms = (np.abs(span) > 0).sum(axis=1)
    least = 1 if sign.label else _TERMS_IF_BLANK
    return bool(_agrees(np.where(is_key, np.nan, row), expected, terms, least))


def _agrees(stated: np.ndarray, expected: np.ndarray, terms: np.ndarray, least: int) -> np.ndarray:
    """Whether most of a row's numbers are as expected, from at least so many terms in all."""
    is_stated = np.isfinite(stated) & ((stated != 0) | (expected != 0))
    is_right = is_stated & np.isclose(stated, expected, rtol=_ROUNDING, atol=0)
    if least > 1:
        is_right &= terms > 1
    is_most = 2 * is_right.sum(axis=-1) > is_stated.sum(axis=-1)
    return (is_most & ((terms * is_right).sum(axis=-1) >= least)).any(axis=0)


def _with_spreads(found: set[int], body: pd.DataFrame) -> set[int]:
    """Also the rows such as "SD" and "Max" that follow the table's last summary to its end."""
    below = range(max(found, default=len(body)) + 1, len(body))
    labels = (next(filter(None, map(tidy, body.iloc[place])), "") for place in below)
    return found | set(below) if all(map(_SPREAD.fullmatch, labels)) else found


def _doubt_labels(signs: dict[int, _Sign], body: pd.DataFrame, found: set[int]) -> None:
    """Name the first row that does not add up, unless its label may well be a category."""
    counts = Counter(sign.kind for sign in signs.values())
    for place, sign in signs.items():
        is_alone = counts[sign.kind] == 1
        if not sign.is_bare or sign.kind == "average" or not (is_alone or "total" in sign.kind):
            continue
        problem = (
            f"Row {body.index[place]} is labelled {sign.label!r}, but is not the"
            f" {'mean' if sign.is_mean else 'sum'} of the rows above."
        )
        is_last = all(row in found or row in signs for row in range(place, len(body)))
        if is_alone and is_last and not sign.is_mean:
            raise ValueError(f"{problem} Remove it, or label it otherwise if it is data.")
        notify(f"{problem} Rows so labelled are read as data. Remove them if they are not.")
        return


def _doubt_sums(numbers: np.ndarray, rows: pd.Index) -> None:
    """Name the first row that has no sign of being a total, but is the sum of all above it."""
    above = np.nan_to_num(numbers[:, :-1])
    sums, terms = above.cumsum(axis=1), (above != 0).cumsum(axis=1)
    # Small numbers of both signs often cancel to one of themselves.
    terms *= np.abs(sums) > np.maximum.accumulate(np.abs(above), axis=1)
    if (is_sum := _agrees(numbers[:, 1:], sums, terms, _TERMS_IF_UNMARKED)).any():
        row = rows[1 + int(is_sum.argmax())]
        notify(
            f"Row {row} is the sum of the rows above it, but is read as data."
            " If it is a total, remove it, or write Total in its first cell."
        )
