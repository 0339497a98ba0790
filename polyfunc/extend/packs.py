"""Find primitives in packs, which are chosen by name, and in Python files."""

import pkgutil
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from polyfunc import packs
from polyfunc.extend.readers import Reader
from polyfunc.language.primitive import Primitive

ENTRY_POINTS = "polyfunc.primitives"


def available_packs() -> dict[str, Callable[[], Any]]:
    """A loader for each pack, by name. Third parties cannot replace those that ship."""
    others = {point.name: point.load for point in entry_points(group=ENTRY_POINTS)}
    own = {
        module.name: partial(import_module, f"{packs.__name__}.{module.name}")
        for module in pkgutil.iter_modules(packs.__path__)
    }
    return dict(sorted((others | own).items()))


def load_pack(name: str) -> list[Any]:
    """The primitives of a pack, which is a module or a list of them."""
    loaders = available_packs()
    if name not in loaders:
        raise ValueError(
            f"There is no pack of primitives called {name!r}. The packs are {list(loaders)}."
            + " Give a file as a pathlib.Path." * name.endswith(".py")
        )
    pack = loaders[name]()
    return members(pack) if isinstance(pack, ModuleType) else list(pack)


def load_file(path: Path) -> list[Any]:
    """Run a Python file, as an import would, and take the primitives that it has."""
    module = ModuleType(f"<{path.stem}>")
    module.__file__ = str(path)
    try:
        exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    except Exception as error:
        raise ValueError(f"{path} cannot be loaded. {type(error).__name__}: {error}") from error
    return members(module)


def members(module: ModuleType) -> list[Any]:
    found = [
        value
        for name, value in vars(module).items()
        if isinstance(value, Primitive | Reader) and not name.startswith("_")
    ]
    if not found:
        source = getattr(module, "__file__", module.__name__)
        raise ValueError(f"{source} has no function marked with @polyfunc.primitive.")
    return found
