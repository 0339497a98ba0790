"""From a file and the options that name its columns to the arguments of `fit`."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import pandas as pd

from polyfunc.cli.terminal import remark
from polyfunc.data.cells import tidy
from polyfunc.data.files import read_table
from polyfunc.data.schema import listed
from polyfunc.data.values import numbers_of


@dataclass(frozen=True)
class Problem:
    """The arguments of `fit`.

    Attributes:
        y: A frame if there are several targets.
        noise: `sample_weight` or `sigma`, if either was given.
        unread: The names of the file's other columns.
    """

    X: pd.DataFrame
    y: pd.Series | pd.DataFrame
    noise: dict[str, Any]
    unread: list[str]


def closest(name: str, names: list[str], likeness: float = 0.6) -> str | None:
    by_lower = {other.lower(): other for other in names}
    close = get_close_matches(name.lower(), by_lower, n=1, cutoff=likeness)
    return by_lower[close[0]] if close else None


def column_named(text: str, names: list[str]) -> str:
    if (name := tidy(text)) in names:
        return name
    hint = f"Did you mean {close!r}? " if (close := closest(name, names)) else ""
    raise ValueError(f"The table has no column {text!r}. {hint}It has {listed(names)}.")


def columns_named(texts: Iterable[str], names: list[str]) -> list[str]:
    """The columns that names, lists and ranges stand for.

    >>> columns_named(["a,c..e", "f, g"], ["a", "b", "c", "d", "e", "f, g"])
    ['a', 'c', 'd', 'e', 'f, g']
    """
    chosen = []
    for text in texts:
        for part in [text] if tidy(text) in names else text.split(","):
            ends = [part] if tidy(part) in names else part.split("..", 1)
            places = [names.index(column_named(end, names)) for end in ends]
            chosen += names[min(places) : max(places) + 1]
    return chosen


def read_problem(
    path: Path, reading: dict[str, Any], roles: dict[str, Any], needed: Collection[str] = ()
) -> Problem:
    """Read only the columns that have a role.

    Those `needed` are inputs whatever `--use` says. Without `--use`, the inputs are the columns
    among the `mentioned` names in `roles`, if there are any, or else all.
    """
    casting = _Casting(roles, needed)
    table = read_table(path, columns=casting.pick, **reading)
    for name in table.columns.intersection(casting.numbers):
        table[name] = numbers_of(table[name], f"column {name!r}")
    for name in table.columns.intersection(casting.categories):
        table[name] = table[name].astype("category")
    # A path runs through the gaps in a state.
    for target in casting.targets if not roles.get("are_states") else ():
        table = _rows_with(target, table, may_skip=bool(roles.get("skip_missing_target")))
    noise = {key: table[v] if isinstance(v, str) else v for key, v in casting.noise.items()}
    y = table[casting.targets] if len(casting.targets) > 1 else table[casting.targets[0]]
    unread = [name for name in casting.names if name not in table]
    return Problem(table[casting.inputs], y, noise, unread)


def _rows_with(target: str, table: pd.DataFrame, may_skip: bool) -> pd.DataFrame:
    lacking = table[target].isna()
    if not lacking.any():
        return table
    rows = f"{lacking.sum()} of {len(table)} rows, first on row {lacking.idxmax()}"
    if not may_skip:
        raise ValueError(
            f"The target {target!r} is missing in {rows}. Fill it in, or leave such rows out with"
            " --skip-missing-target."
        )
    remark(f"The target is missing in {rows}. They are left out.")
    return table[~lacking]


class _Casting:
    """Gives each column its role, once the file's header is known."""

    def __init__(self, roles: dict[str, Any], needed: Collection[str]) -> None:
        self.roles, self.needed = roles, needed

    def pick(self, names: list[str]) -> list[str]:
        roles, self.names = self.roles, names
        used, ignored, self.numbers, self.categories = (
            columns_named(roles.get(role, ()), names)
            for role in ("use", "ignore", "number", "category")
        )
        self.noise: dict[str, str | float] = {}
        if "weights" in roles:
            self.noise["sample_weight"] = column_named(roles["weights"], names)
        if "sigma" in roles:
            self.noise["sigma"] = _column_or_number(roles["sigma"], names)
        aside = [name for name in self.noise.values() if isinstance(name, str)]
        free = [name for name in names if name not in {*aside, *ignored}]
        needed = columns_named(self.needed, names)
        if "target" in roles:
            self.targets = list(dict.fromkeys(column_named(t, names) for t in roles["target"]))
        else:
            self.targets = ([name for name in free if name not in needed] or names)[-1:]
            remark(
                f"The target is {listed(self.targets)}, the last column. --target picks another."
            )
        # A formula calls a date or a duration by its name and unit, as in `t (seconds)`.
        words = [f"{word} (" for word in roles.get("mentioned", ())]
        used = used or [name for name in free if any(w.startswith(f"{name} (") for w in words)]
        wanted = {*free} & {*(used or free)} | {*needed}
        self.inputs = [name for name in names if name in wanted and name not in self.targets]
        if not self.inputs:
            raise ValueError(f"No input column is left beside the target {listed(self.targets)}.")
        return list(dict.fromkeys([*self.inputs, *self.targets, *aside]))


def _column_or_number(text: str, names: list[str]) -> str | float:
    try:
        return tidy(text) if tidy(text) in names else float(text)
    except ValueError:
        return column_named(text, names)
