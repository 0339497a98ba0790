"""The one door through which every function enters the language."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from threading import Lock
from types import ModuleType
from typing import Any

import numpy as np

from polyfunc.language.binding import rebound
from polyfunc.language.types import TYPE_OF_ANNOTATION, Type

# Every primitive that a program of this process can hold, at the index of its identifier.
ENROLLED: list[Primitive] = []
_enrolling = Lock()

# NumPy's names for what `math` also has, where they differ.
_MATH_NAMES = {f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")}
_MATH_NAMES |= {"arctan2": "atan2", "power": "pow"}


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
        numpy, words: Such templates too, where its name or its operator would not serve.
        symbolic: Builds it from the sympy module and the arguments, where running `function`
            on symbols would not.
        domain: What its argument must be, for messages.
        parity: Its symmetry, which lets the canonical form move a sign out of it.
        positive: Whether its result is always above zero.
        jumps: Whether its result jumps, so that the last bit of an argument can decide it.
        unit: The unit of its result, from the pint units of its arguments.
        defined: Whether it is defined at the arguments. Where it is not, its value is NaN.
        constants: The places of the arguments that are always fitted constants, if that is known.
        examples: Arguments at which it has a value. Compiled code is checked on them.
        built_in: Whether it is the engine's own, and so is trusted and cached on disk.
    """

    name: str
    function: Callable[..., Any]
    slopes: Callable[..., tuple[float, ...]] | None = None
    cost: float = 3.0
    operator: str | None = None
    latex: str | None = None
    numpy: str | None = None
    words: str | None = None
    symbolic: Callable[..., Any] | None = None
    domain: str | None = None
    parity: Parity | None = None
    positive: bool = False
    jumps: bool = False
    unit: Callable[..., Any] | None = None
    defined: Callable[..., Any] | None = None
    constants: tuple[int, ...] | None = None
    examples: tuple[tuple[float, ...], ...] = ()
    built_in: bool = False
    inputs: tuple[Type, ...] = field(init=False)
    output: Type = field(init=False)

    def __post_init__(self) -> None:
        annotations = inspect.get_annotations(self.function, eval_str=False)
        *inputs, output = (TYPE_OF_ANNOTATION[annotation] for annotation in annotations.values())
        object.__setattr__(self, "inputs", tuple(inputs))
        object.__setattr__(self, "output", output)

    @cached_property
    def identifier(self) -> int:
        """Its number in this process. It gets one, and is compiled, only once it is used."""
        with _enrolling:
            if self not in ENROLLED:
                ENROLLED.append(self)
            return ENROLLED.index(self)

    @cached_property
    def is_arithmetic(self) -> bool:
        """Whether it takes numbers and gives one."""
        return {*self.inputs, self.output} == {Type.NUMBER}

    def value(self, *args: float) -> float:
        """Its value in Python, as the kernels give it: NaN wherever it fails."""
        try:
            typed = [
                bool(arg) if kind is Type.BOOLEAN else arg
                for arg, kind in zip(args, self.inputs, strict=True)
            ]
            if all(map(math.isfinite, args)) and (not self.defined or self.defined(*typed)):
                return float(self.function(*typed))
        except Exception:
            pass
        return math.nan

    def __call__(self, *args: Any, **named: Any) -> Any:
        return self.function(*args, **named)

    def __repr__(self) -> str:
        return f"<primitive {self.name}>"

    def __reduce__(self) -> str | tuple[Any, ...]:
        """Pickle by name, as functions are, so that a primitive keeps its identity."""
        return self.function.__qualname__

    def __deepcopy__(self, _: Any) -> Primitive:
        return self


def built_in(**traits: Any) -> Callable[[Callable[..., Any]], Primitive]:
    """Make a decorator for a built-in primitive. `polyfunc.primitive` derives a user's traits."""

    def define(function: Callable[..., Any]) -> Primitive:
        defined = Primitive(
            **{"name": function.__name__, "function": function, "built_in": True, **traits}
        )
        object.__setattr__(defined, "__module__", function.__module__)
        return defined

    return define


def with_math(
    function: Callable[..., Any],
    library: ModuleType,
    wrap: Callable[[Callable[..., Any]], Any] = lambda helper: helper,
) -> Callable[..., Any]:
    """Copy a function, and its helpers, so that they call `library` for `math` and NumPy.

    This is how one definition serves the kernels (vector maths) and the exports (sympy).
    Each helper goes through `wrap`.
    """

    def swap(seen: Any) -> Any:
        if isinstance(seen, Primitive):
            return wrap(with_math(seen.function, library, wrap))
        if isinstance(seen, np.ufunc | type(math.exp)):
            name = seen.__name__
            if seen is getattr(math, name, None) or seen is getattr(np, name, None):
                return getattr(library, _MATH_NAMES.get(name, name), seen)
        return seen

    return rebound(function, swap, wrap, opened=(math, np))
