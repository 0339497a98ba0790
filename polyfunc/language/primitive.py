"""The one door through which every function enters the language."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from itertools import count
from types import FunctionType, ModuleType
from typing import Any

from polyfunc.language.types import TYPE_OF_ANNOTATION, Type

_identifiers = count()


class Parity(Enum):
    EVEN = 1
    ODD = -1


@dataclass(frozen=True, eq=False)
class Primitive:
    """A scalar Python function, with all that the engine knows about it.

    Attributes:
        name: What formulas call it.
        function: Its value. The annotations (`float`, `bool`, `str`) give its types.
        slopes: Its partial derivatives as a tuple, from the arguments and then the result.
            Without them it counts as piecewise constant.
        cost: Its description length, in nats.
        operator: The word or sign of an operator, which is written between its arguments.
        latex: A template with `#1`, `#2`, ... for the arguments.
        symbolic: Builds it from the sympy module and the arguments, where running `function`
            on symbols would not.
        domain: What its argument must be, for messages.
        parity: Its symmetry, which lets the canonical form move a sign out of it.
        positive: Whether its result is always above zero.
    """

    name: str
    function: Callable[..., Any]
    slopes: Callable[..., tuple[float, ...]] | None = None
    cost: float = 3.0
    operator: str | None = None
    latex: str | None = None
    symbolic: Callable[..., Any] | None = None
    domain: str | None = None
    parity: Parity | None = None
    positive: bool = False
    inputs: tuple[Type, ...] = field(init=False)
    output: Type = field(init=False)
    identifier: int = field(init=False, default_factory=lambda: next(_identifiers))

    def __post_init__(self) -> None:
        annotations = inspect.get_annotations(self.function, eval_str=False)
        *inputs, output = (TYPE_OF_ANNOTATION[annotation] for annotation in annotations.values())
        object.__setattr__(self, "inputs", tuple(inputs))
        object.__setattr__(self, "output", output)

    def __repr__(self) -> str:
        return f"<primitive {self.name}>"

    def __reduce__(self) -> str:
        """Pickle by name, as functions are, so that a primitive keeps its identity."""
        return self.function.__qualname__


def primitive(**traits: Any) -> Callable[[Callable[..., Any]], Primitive]:
    """Make a decorator that turns a function into a `Primitive` with these traits."""

    def define(function: Callable[..., Any]) -> Primitive:
        defined = Primitive(**{"name": function.__name__, "function": function, **traits})
        object.__setattr__(defined, "__module__", function.__module__)
        return defined

    return define


def with_math(function: Callable[..., Any], library: ModuleType) -> Callable[..., Any]:
    """Copy a function so that it calls `library` wherever it called `math`.

    This is how one definition serves the kernels (vector maths) and the exports (sympy).
    """
    names = {name: library if seen is math else seen for name, seen in function.__globals__.items()}
    return FunctionType(function.__code__, names, closure=function.__closure__)
