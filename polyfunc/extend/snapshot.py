"""Fix what a user's function means at the moment of its registration."""

import inspect
from collections.abc import Callable
from copy import deepcopy
from types import FunctionType
from typing import Any

from polyfunc.language.binding import rebound


def snapshot(function: Callable[..., Any]) -> Callable[..., Any]:
    """A copy with its own helpers and globals.

    Compiled code freezes them anyway. This way Python and sympy see the same values, and a later
    cell of a notebook cannot change a fitted model.
    """
    function = getattr(function, "py_func", function)  # one that the user gave to numba
    if not isinstance(function, FunctionType):
        raise TypeError(f"A primitive needs a function written with def, not {function!r}.")
    copy = rebound(function, _copied)
    copy.__name__ = function.__name__
    if hasattr(function, "__wrapped__"):
        vars(copy)["__signature__"] = inspect.signature(function)
    return copy


def _copied(value: Any) -> Any:
    if callable(value) and hasattr(value, "__name__"):
        return value
    try:
        return deepcopy(value)
    except Exception:  # a lock or a connection, say
        return value
