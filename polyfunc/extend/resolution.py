"""From an estimator's `primitives` and `functions` to all that its search may call."""

from collections.abc import Callable, Iterable, Iterator
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle

from polyfunc.extend.definition import primitive
from polyfunc.extend.packs import available_packs, load_file, load_pack, members
from polyfunc.extend.readers import Reader, SlowPrimitiveWarning
from polyfunc.extend.snapshot import snapshot
from polyfunc.kernels.blocks import compile_block
from polyfunc.language import standard
from polyfunc.language.optional import OPTIONAL
from polyfunc.language.primitive import Primitive

STANDARD_FUNCTIONS = {
    function.name: function for function in (*standard.FUNCTIONS, standard.absolute)
}

# A plain function keeps its primitive, and so its compiled code, until its meaning changes.
_plain: WeakKeyDictionary[Any, tuple[bytes, Primitive | Reader]] = WeakKeyDictionary()


def resolve_primitives(
    primitives: Any = None, functions: str | Iterable[str] | None = None
) -> tuple[tuple[Primitive, ...], tuple[Reader, ...]]:
    """The primitives that a search may call, compiled, and the readers that compute columns.

    Args:
        primitives: What the user adds: functions, decorated or not, names of optional functions
            and of packs, modules and paths of files. One of them, or a list.
        functions: The names of the standard and optional functions to use, or None for all the
            standard ones. Comparisons and logic always stay, and so do powers, such as "sqrt".
    """
    chosen = dict.fromkeys([*_standard(functions), *added_primitives(primitives)])
    names = [each.name for each in chosen]
    for each in chosen:
        if names.count(each.name) > 1:
            raise ValueError(f"Two different primitives are called {each.name!r}.")
        if isinstance(each, Primitive) and not each.built_in:
            obstacle = compile_block(each).obstacle
            if obstacle:
                SlowPrimitiveWarning.issue(each.name, obstacle)
    return (
        tuple(each for each in chosen if isinstance(each, Primitive)),
        tuple(each for each in chosen if isinstance(each, Reader)),
    )


def _standard(functions: str | Iterable[str] | None) -> list[Primitive]:
    if functions is None:
        return list(standard.STANDARD)
    kept = [functions] if isinstance(functions, str) else list(functions)
    known = STANDARD_FUNCTIONS | OPTIONAL
    for name in kept:
        if name not in known and name != "sqrt":
            raise ValueError(f"{name!r} is not a standard function. They are {list(known)}.")
    every = (*standard.STANDARD, *OPTIONAL.values())
    return [each for each in every if each.name in kept or each.name not in known]


def added_primitives(given: Any) -> Iterator[Primitive | Reader]:
    if isinstance(given, Primitive | Reader):
        yield given
    elif isinstance(given, str) and given in OPTIONAL and given not in available_packs():
        yield OPTIONAL[given]
    elif isinstance(given, str):
        yield from added_primitives(load_pack(given))
    elif isinstance(given, PathLike):
        yield from load_file(Path(given))
    elif isinstance(given, ModuleType):
        yield from members(given)
    elif callable(given):
        yield _from_plain(given)
    elif isinstance(given, list | tuple):
        for each in given:
            yield from added_primitives(each)
    elif given is not None:
        raise TypeError(f"primitives takes a list of functions and names of packs, not {given!r}.")


def _from_plain(function: Callable[..., Any]) -> Primitive | Reader:
    frozen = snapshot(function)
    try:
        meaning = cloudpickle.dumps(frozen)
    except Exception:  # it holds something whose changes cannot be seen
        return primitive(function)
    if function not in _plain or _plain[function][0] != meaning:
        _plain[function] = meaning, primitive(function)
    return _plain[function][1]
