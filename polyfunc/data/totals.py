"""Rows that say that they are totals, and are."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from polyfunc.data.cells import holds_values, notify, read_number, tidy, warn_not_data

TOTAL = re.compile(r"\s*((grand|sub)[- ]?)?(totals?|sum|summe|gesamt):?\s*", re.IGNORECASE)
_NAMED_TOTAL = re.compile(rf"(?i){TOTAL.pattern}|.+ (sub)?totals?:?\s*|\s*(sub)?totals? .+")
_MEAN = re.compile(r"(mean|average|avg)[.:]?", re.IGNORECASE)
_ROUNDING = 0.005
_TELLING_COLUMNS = 8
_LONGEST_DOUBTED = 10_000  # rows
_MOST_GROUPS = 50  # that a subtotal may span


def without_totals(cells: pd.DataFrame, decimal: str) -> pd.DataFrame:
    """The table without its totals. A warning names them, and any row that may be a summary."""
    amounts = [name for name, column in cells.items() if holds_values(column)]
    labels = _labels(cells, amounts)
    if len(cells) < 3 or (not labels and len(cells) > _LONGEST_DOUBTED):
        return cells
    numbers = np.full((len(cells), _TELLING_COLUMNS), np.nan)
    for place, name in enumerate(amounts[:_TELLING_COLUMNS]):
        numbers[:, place] = [_amount(cell, decimal) for cell in cells[name].tolist()]
    if totals := _totals(labels, numbers):
        warn_not_data("totals", {cells.index[p]: list(map(tidy, cells.iloc[p])) for p in totals})
    if others := [p for p, label in labels.items() if p not in totals and TOTAL.fullmatch(label)]:
        row, label = cells.index[others[0]], labels[others[0]]
        problem = f"Row {row} is labelled {label!r}, but is not the sum of the rows above."
        if others == [len(cells) - 1]:
            raise ValueError(f"{problem} Remove it, or label it otherwise if it is data.")
        if "total" in label.lower():  # "sum" may well be a category
            notify(f"{problem} Rows so labelled are read as data. Remove them if they are not.")
    kept = np.delete(np.arange(len(cells)), totals)
    _doubt_summaries(cells.iloc[kept], numbers[kept])
    return cells.iloc[kept]


def _amount(cell: object, decimal: str) -> float:
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return cell
    return number.under(decimal) if (number := read_number(tidy(cell))) else np.nan


def _labels(cells: pd.DataFrame, amounts: list[str]) -> dict[int, str]:
    """The rows that say "Total", or in their first cell "North total", by place and in order."""
    labels: dict[int, str] = {}
    for name in cells.columns.difference(amounts, sort=False).union(cells.columns[:1], sort=False):
        column, pattern = cells[name], _NAMED_TOTAL if name == cells.columns[0] else TOTAL
        texts = column.unique().tolist() if column.dtype.kind == "O" else []
        if said := [text for text in texts if isinstance(text, str) and pattern.fullmatch(text)]:
            labels |= {int(p): tidy(column.iat[p]) for p in np.flatnonzero(column.isin(said))}
    return dict(sorted(labels.items()))


def _totals(labels: dict[int, str], numbers: np.ndarray) -> list[int]:
    """The rows that add up, if most with their label do: "total" may also be a kind of loss."""
    data, found = numbers.copy(), list[int]()
    balance: Counter[str] = Counter()
    for place, label in labels.items():
        if balance[label] < -_MOST_GROUPS:  # a category, and a long table of it would take hours
            continue
        spans = [data[start:place] for start in [*reversed(found[-_MOST_GROUPS:]), 0]]
        if not place:  # a total may head the table
            spans = [np.delete(numbers, list(labels), axis=0)]
        least = 1 if TOTAL.fullmatch(label) else 2
        if is_sum := any(_sums_up(numbers[place], span, least) for span in spans):
            found.append(place)
            data[place] = np.nan
        balance[label] += 1 if is_sum else -1
    return [place for place in found if balance[labels[place]] > 0]


def _sums_up(row: np.ndarray, span: np.ndarray, least: int) -> bool:
    """Whether most of the row's numbers are the sums of the span, from at least so many terms."""
    sums = np.nansum(span, axis=0)
    # A number that names the group, such as its year, is repeated and not summed.
    is_key = (span == row).sum(axis=0) == np.maximum(np.isfinite(span).sum(axis=0), 2)
    is_stated = np.isfinite(row) & ~is_key & ((row != 0) | (sums != 0))
    is_right = is_stated & np.isclose(row, sums, rtol=_ROUNDING, atol=0)
    summed = np.count_nonzero(np.abs(span[:, is_right]) > 0)
    return bool(2 * is_right.sum() > is_stated.sum() and summed >= least)


def _doubt_summaries(cells: pd.DataFrame, numbers: np.ndarray) -> None:
    """Name a lone mean, or a sum that does not say that it is one. Both stay data."""
    firsts = list(map(tidy, cells.iloc[:, 0].tolist()))
    means = [place for place, label in enumerate(firsts) if _MEAN.fullmatch(label)]
    # Chance makes short sums come out: 1, 2, 3. The less marks a row, the more terms it needs.
    suspects = [(place, "mean", 2) for place in means if len(means) == 1]
    suspects += [([*firsts[:-1], ""].index(""), "sum", 4 if "" in firsts else 8)]
    for place, what, least in suspects:
        if _sums_up(numbers[place], numbers[:place] / (place if what == "mean" else 1), least):
            problem = f"Row {cells.index[place]} is the {what} of the rows above it"
            notify(f"{problem}, but is read as data. Remove it if it is not.")
