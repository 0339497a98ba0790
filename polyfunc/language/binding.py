"""Copy a Python function with other values behind the names that it reads."""

import dis
import sysconfig
from collections.abc import Callable, Iterator
from functools import cache
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

_LIBRARIES = tuple(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))


def rebound(
    function: Callable[..., Any],
    swap: Callable[[Any], Any],
    wrap: Callable[[Callable[..., Any]], Any] = lambda helper: helper,
    opened: tuple[ModuleType, ...] = (),
) -> Callable[..., Any]:
    """A copy whose globals and closure have been through `swap`.

    Its author's other functions are copied likewise, and then go through `wrap`. Its author's
    modules, and those `opened`, give way to stand-ins that hold the swapped attributes.
    """
    package = _package(function)
    helpers: dict[Any, Any] = {}

    def is_own(seen: Any, file: str | None) -> bool:
        return _package(seen) == package or bool(file and not file.startswith(_LIBRARIES))

    def visit(seen: Any, names: set[str], within: tuple[ModuleType, ...] = ()) -> Any:
        if isinstance(seen, FunctionType) and is_own(seen, seen.__code__.co_filename):
            if seen not in helpers:
                blank, fill = copy(seen)
                helpers[seen] = wrap(blank)  # before it is filled, since it may call itself
                fill()
            return helpers[seen]
        if not isinstance(seen, ModuleType):
            return swap(seen)
        is_stand_in = seen.__name__.startswith("<")
        is_open = is_stand_in or seen in opened or is_own(seen, vars(seen).get("__file__"))
        if seen in within or not is_open:
            return seen
        stand_in = ModuleType(seen.__name__ if is_stand_in else f"<{seen.__name__}>")
        for name in sorted(names & vars(seen).keys()):
            setattr(stand_in, name, visit(getattr(seen, name), names, (*within, seen)))
        return stand_in

    def copy(original: Any) -> tuple[FunctionType, Callable[[], None]]:
        closure = original.__closure__ or ()
        cells = tuple(CellType() for _ in closure)
        scope = {"__name__": original.__module__, "__builtins__": original.__builtins__}
        blank = FunctionType(original.__code__, scope, None, original.__defaults__, cells)
        blank.__kwdefaults__ = original.__kwdefaults__
        blank.__annotations__ = dict(original.__annotations__)
        blank.__doc__ = original.__doc__

        def fill() -> None:
            code = original.__code__
            names = {name for inner in _nested(code) for name in inner.co_names}
            # A function that calls itself has no name yet while it is being decorated.
            itself = {code.co_name: function} if original is function else {}
            known = original.__globals__ | itself
            for name in sorted(_globals_read(code) & known.keys()):
                scope[name] = visit(known[name], names)
            for name, cell, source in zip(code.co_freevars, cells, closure, strict=True):
                cell.cell_contents = visit(itself.get(name) or source.cell_contents, names)

        return blank, fill

    result, fill = copy(function)
    fill()
    return result


def _package(seen: Any) -> str:
    name = seen.__name__ if isinstance(seen, ModuleType) else seen.__module__
    return (name or "").partition(".")[0]


def _nested(code: CodeType) -> Iterator[CodeType]:
    """The code, and that of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


@cache
def _globals_read(code: CodeType) -> frozenset[str]:
    steps = (step for inner in _nested(code) for step in dis.get_instructions(inner))
    return frozenset(step.argval for step in steps if step.opname == "LOAD_GLOBAL")
