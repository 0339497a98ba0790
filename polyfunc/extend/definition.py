"""`polyfunc.primitive`: from a plain Python function to a part of the language."""

import inspect
import keyword
import math
import pickle
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from uuid import uuid4

import cloudpickle
import numpy as np

from polyfunc.explain.text import RESERVED
from polyfunc.extend.homogeneity import homogeneous_unit
from polyfunc.extend.readers import Reader, Record
from polyfunc.extend.snapshot import snapshot
from polyfunc.extend.trial import examples_of, slopes_agree
from polyfunc.language.primitive import Primitive
from polyfunc.language.types import TYPE_OF_ANNOTATION
lazy from polyfunc.extend.derivation import derived_traits

_MOST_ARGUMENTS = 9  # a LaTeX template has one digit for each
_SCALARS = {"float": float, "float64": float, "bool": bool, "bool_": bool, "int": int, "str": str}
_READ = {"Record": Record, "ndarray": np.ndarray, "NDArray": np.ndarray}

# Unpickling looks here first, so that a process compiles each definition once.
_BY_KEY: dict[str, Primitive | Reader] = {}


@dataclass(frozen=True)
class _Recipe:
    """All that another process needs to define the same primitive."""

    function: Callable[..., Any]
    options: dict[str, Any]
    key: str = field(default_factory=lambda: uuid4().hex)

    def reduced(self) -> tuple[Any, ...]:
        """By value, since a script's or a notebook's functions cannot be imported."""
        return _restore, (self.key, cloudpickle.dumps(self))


def _restore(key: str, recipe: bytes) -> Primitive | Reader:
    return _BY_KEY.get(key) or _define(pickle.loads(recipe))


@dataclass(frozen=True, eq=False, repr=False)
class _UsersPrimitive(Primitive):
    recipe: _Recipe = field(kw_only=True)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.recipe.reduced()


def primitive(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    constants: str | Sequence[str] | None = None,
    domain: Callable[..., Any] | None = None,
    slopes: Callable[..., Any] | None = None,
    latex: str | None = None,
    cost: float = 2.0,
    unit: Callable[..., Any] | None = None,
) -> Any:
    """Make a function available to searches. Use it bare, or with any of these options.

    The annotations give its types: `float` or `bool` arguments and result. A function of one
    `polyfunc.Record` or one `numpy.ndarray` instead computes a new column from each row.

    Parameters
    ----------
    name : str, optional
        What formulas call it. The default is the function's name.
    constants : str or sequence of str, optional
        The arguments that are fitted constants; all the others take data. By default, those that
        have a default value are constants, and the search tries the rest both ways.
    domain : callable, optional
        Takes the same arguments, and says whether the function is defined there.
    slopes : callable, optional
        Takes the arguments and then the result, and returns a tuple of partial derivatives.
    latex : str, optional
        A template with `#1`, `#2`, ... for the arguments.
    cost : float, default=2.0
        What a call adds to a formula's description length, in nats. That of `exp` is 2.5.
    unit : callable, optional
        Takes the pint units of the arguments, and returns that of the result. By default, it
        accepts the units in which the function's own arithmetic is consistent.

    Raises
    ------
    TypeError, ValueError
        If the annotations or options are wrong, or the function fails on trial values.

    Examples
    --------
    >>> @primitive
    ... def saturation(x: float, k: float) -> float:
    ...     return x / (k + x)
    >>> saturation(1.0, 3.0)
    0.25
    """
    options: dict[str, Any] = {
        "name": name,
        "constants": constants,
        "domain": domain,
        "slopes": slopes,
        "latex": latex,
        "cost": cost,
        "unit": unit,
    }
    if function is None:
        return partial(primitive, **options)
    for option in ("domain", "slopes"):
        options[option] = options[option] and snapshot(options[option])
    return _define(_Recipe(snapshot(function), options))


def _define(recipe: _Recipe) -> Primitive | Reader:
    function, options = recipe.function, recipe.options
    name = options["name"] or function.__name__
    if not name.isidentifier() or keyword.iskeyword(name) or name in RESERVED:
        raise ValueError(f"{name!r} cannot name a primitive: it is taken, or is not a plain name.")
    if not 0 <= options["cost"] < math.inf:
        raise ValueError(f"The cost of {name} must be a number of nats, not {options['cost']}.")
    kinds = _annotations(name, function)
    reads = {Record, np.ndarray} & set(kinds.values())
    defined = (_reader if reads else _scalar)(name, kinds, recipe)
    return _BY_KEY.setdefault(recipe.key, defined)


def _annotations(name: str, function: Callable[..., Any]) -> dict[str, type]:
    """The type of each argument, and last of "return". Postponed annotations are not evaluated."""
    signature, kinds = inspect.signature(function), {}
    for argument in signature.parameters.values():
        if argument.kind not in (argument.POSITIONAL_ONLY, argument.POSITIONAL_OR_KEYWORD):
            raise TypeError(f"{name} must take plain positional arguments; {argument} is not one.")
        kinds[argument.name] = argument.annotation
    if not 0 < len(kinds) <= _MOST_ARGUMENTS:
        raise TypeError(f"{name} must take from 1 to {_MOST_ARGUMENTS} arguments.")
    for place, annotation in {**kinds, "return": signature.return_annotation}.items():
        spelled = annotation if isinstance(annotation, str) else getattr(annotation, "__name__", "")
        kind = (_SCALARS | _READ).get(spelled.partition("[")[0].rpartition(".")[2])
        if kind is None:
            what = "the result" if place == "return" else f"the argument {place!r}"
            raise TypeError(f"Annotate {what} of {name} as float or bool.")
        kinds[place] = float if kind is int and place == "return" else kind
    return kinds


def _reader(name: str, kinds: dict[str, type], recipe: _Recipe) -> Reader:
    *inputs, output = kinds.values()
    if len(inputs) > 1 or output not in TYPE_OF_ANNOTATION:
        raise TypeError(f"{name} must take a record or a vector alone, and return one value.")
    for option in ("constants", "domain", "slopes", "latex"):
        if recipe.options[option]:
            raise TypeError(f"{name} computes a column, so it takes no {option}.")
    reads = "record" if inputs[0] is Record else "vector"
    kind, unit = TYPE_OF_ANNOTATION[output], recipe.options["unit"]
    return Reader(name, recipe.function, kind, reads, unit, recipe.reduced)


def _scalar(name: str, kinds: dict[str, type], recipe: _Recipe) -> Primitive:
    function, options = recipe.function, recipe.options
    for place, kind in kinds.items():
        if kind not in (float, bool):
            raise TypeError(
                f"{name} has {kind.__name__} for {place!r}, but takes and gives only float and"
                " bool. To read a category, take a polyfunc.Record."
            )
    function.__annotations__ = kinds
    places = re.findall(r"#(\d)", options["latex"] or "")
    if not all(0 < int(place) < len(kinds) for place in places):
        raise ValueError(f"The LaTeX of {name} may use only #1 to #{len(kinds) - 1}.")
    plain = _UsersPrimitive(
        name,
        function,
        cost=options["cost"],
        defined=options["domain"],
        constants=_constants(name, kinds, options["constants"]),
        recipe=recipe,
    )
    tried = replace(plain, examples=examples_of(plain))
    if options["slopes"] and not slopes_agree(tried, options["slopes"]):
        raise ValueError(
            f"The slopes of {name} do not match its values. They must take its arguments and then"
            " its result, and return a tuple with one partial derivative for each argument."
        )
    given = {trait: options[trait] for trait in ("slopes", "latex", "unit") if options[trait]}
    derived: dict[str, Any] = {"unit": partial(homogeneous_unit, tried), **derived_traits(tried)}
    return replace(tried, **derived | given)


def _constants(name: str, kinds: dict[str, type], given: Any) -> tuple[int, ...] | None:
    if given is None:
        return None
    arguments, names = list(kinds)[:-1], [given] if isinstance(given, str) else list(given)
    for constant in names:
        if constant not in arguments or kinds[constant] is not float:
            raise ValueError(f"{name} has no float argument {constant!r} to be a constant.")
    if set(names) == set(arguments):
        raise ValueError(f"At least one argument of {name} must take data.")
    return tuple(place for place, argument in enumerate(arguments) if argument in names)
