"""One call for any table: pick regression or classification from the target, and fit."""

import sys
from os import PathLike
from typing import Any, Literal, NamedTuple

import pandas as pd
from pandas.api import types

from polyfunc.data.files import read_table
from polyfunc.data.kinds import Kind, kind_of
from polyfunc.data.schema import as_frame, listed
from polyfunc.data.training import name_of
from polyfunc.estimators.classifier import SymbolicClassifier
from polyfunc.estimators.regressor import SymbolicRegressor

ESTIMATORS = {"regression": SymbolicRegressor, "classification": SymbolicClassifier}

_MOST_CODES = 5
_ROWS_PER_CODE = 10
_FEWEST_NAMES = 5


class Task(NamedTuple):
    """What to do with a target, and why."""

    name: Literal["regression", "classification"]
    reason: str


def choose_task(target: pd.Series) -> Task:
    """Words, booleans and a few repeated codes such as 0, 1, 2 are classes. Other numbers are not.

    >>> choose_task(pd.Series([1.5, 2.0, 3.7], name="mass"))
    Task(name='regression', reason="'mass' holds 3 distinct numbers")
    """
    name, count = repr(name_of(target)), target.nunique()
    present, kind = target.dropna(), kind_of(target.rename("y"))
    if kind in (Kind.DATE, Kind.DURATION) or (kind is Kind.IDENTIFIER and count >= _FEWEST_NAMES):
        raise ValueError(
            f"The target {name} holds {kind.value}s, which are neither numbers nor classes."
            " Convert it, or pick another target."
        )
    values = pd.to_numeric(present.astype(object), errors="coerce").dropna().astype(float)
    # Mostly numbers means numbers, so that a stray word is the regressor's error and no class.
    if types.infer_dtype(present) in ("boolean", "categorical") or 2 * len(values) < len(present):
        return Task("classification", f"{name} holds {count} distinct labels")
    is_whole = len(values) == len(present) and not (values % 1).any()
    are_codes = count <= _MOST_CODES and values.max() - values.min() == count - 1
    is_repeated = len(values) >= _ROWS_PER_CODE * count
    if is_whole and (count == 2 or (count > 2 and are_codes and is_repeated)):
        return Task("classification", f"{name} holds only {count} distinct whole numbers")
    return Task("regression", f"{name} holds {count} distinct numbers")


def discover(
    table: Any, target: Any = None, task: str | None = None, **options: Any
) -> SymbolicRegressor | SymbolicClassifier:
    """Find the formula or the rule that gives one column of a table from the others.

    Parameters
    ----------
    table : DataFrame, array, dict of columns, or the path of a file for `read_table`
    target : str, optional
        The column to explain. By default it is the last.
    task : {"regression", "classification"}, optional
        By default `choose_task` picks it, and a line on standard error says which and why.
    **options
        Parameters of `SymbolicRegressor` or `SymbolicClassifier`.
    """
    frame = as_frame(read_table(table) if isinstance(table, str | PathLike) else table)
    name = frame.columns[-1] if target is None else str(target)
    if name not in frame:
        raise ValueError(f"The table has no column {name!r}. It has {listed(list(frame.columns))}.")
    if task is None:
        task, reason = choose_task(frame[name])
        other = next(other for other in ESTIMATORS if other != task)
        print(f"polyfunc: {task}, since {reason}. task={other!r} overrides it.", file=sys.stderr)
    if task not in ESTIMATORS:
        raise ValueError(f"task must be 'regression' or 'classification', not {task!r}.")
    model = ESTIMATORS[task]()
    if unknown := sorted(options.keys() - model.get_params().keys()):
        raise TypeError(f"This is {task}, and {type(model).__name__} takes no {listed(unknown)}.")
    return model.set_params(**options).fit(frame.drop(columns=name), frame[name])
