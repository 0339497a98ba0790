"""Try a user's function on a few values before any search depends on it."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Real
from typing import Any

import numpy as np

from polyfunc.language.primitive import Primitive
from polyfunc.language.types import Type

Point = tuple[float, ...]

# From the values that most functions accept to those that only some need.
_RANGES = ((0.3, 3), (0.05, 0.95), (-3, 3), (3, 30), (30, 3000), (1e-4, 1e-2), (-300, 0))
_POINTS_IN_A_RANGE = 12
_MOST_LINES = 1_000_000
_LEAST_AGREEMENT = 0.8  # differences are themselves wrong near a kink or a pole


class _Endless(BaseException):
    """Not an Exception, so that the function under trial cannot catch it."""


@contextmanager
def _bounded() -> Iterator[None]:
    lines = 0

    def count(*_: Any) -> Any:
        nonlocal lines
        lines += 1
        if lines > _MOST_LINES:
            raise _Endless
        return count

    previous = sys.gettrace()
    sys.settrace(count)
    try:
        yield
    finally:
        sys.settrace(previous)


def attempt(name: str, function: Callable[..., Any], args: Sequence[Any], output: Type) -> float:
    """One trial. It gives NaN where the mathematics fails, and raises where the code does."""
    shown = f"{name}({', '.join(f'{a:.3g}' if isinstance(a, float) else str(a) for a in args)})"
    try:
        with np.errstate(all="ignore"), _bounded():
            value, again = function(*args), function(*args)
    except ArithmeticError, ValueError, AssertionError, IndexError:
        return math.nan
    except _Endless:
        raise ValueError(f"{shown} does not finish. Bound its loop, or give a domain.") from None
    except Exception as error:
        if "complex" in str(error):  # a fractional power of a negative number went on to `math`
            return math.nan
        raise ValueError(f"{shown} raises {type(error).__name__}: {error}") from error
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, complex):
        return math.nan
    if not isinstance(value, bool | np.bool_ if output is Type.BOOLEAN else Real | np.bool_):
        raise ValueError(f"{shown} returns {value!r}, which is not a {output.value}.")
    if value != again and value == value:
        raise ValueError(f"{shown} gives {value} and then {again}. It must not be random.")
    return float(value)


def examples_of(primitive: Primitive) -> tuple[Point, ...]:
    """The trial arguments at which it has a value. Raises ValueError if there are none."""
    name, defined = primitive.name, primitive.defined
    allowed = [
        point
        for point in _points(primitive.inputs)
        if not defined or attempt(f"The domain of {name}", defined, point, Type.BOOLEAN) == 1
    ]
    values = [attempt(name, primitive.function, point, primitive.output) for point in allowed]
    examples = tuple(p for p, value in zip(allowed, values, strict=True) if math.isfinite(value))
    if examples:
        return examples
    if not allowed:
        raise ValueError(f"The domain of {name} holds none of the trial values.")
    raise no_value(name, primitive.function, allowed[0])


def no_value(name: str, function: Callable[..., Any], args: Sequence[Any]) -> ValueError:
    try:
        with np.errstate(all="ignore"):
            outcome = f"returns {function(*args)}"
    except Exception as error:
        outcome = f"raises {type(error).__name__}: {error}"
    return ValueError(f"{name} has no finite value on any trial. On the first it {outcome}.")


def _points(inputs: tuple[Type, ...]) -> Iterator[Point]:
    """Arguments that share a range, and then arguments from different ranges."""
    rng = np.random.default_rng(0)
    shared = np.repeat(np.arange(len(_RANGES)), _POINTS_IN_A_RANGE)[:, None].repeat(len(inputs), 1)
    for ranges in np.vstack([shared, rng.integers(len(_RANGES), size=shared.shape)]):
        yield tuple(
            rng.uniform(*_RANGES[index]) if kind is Type.NUMBER else rng.random() < 0.5
            for index, kind in zip(ranges, inputs, strict=True)
        )


@np.errstate(all="ignore")
def slopes_agree(primitive: Primitive, slopes: Callable[..., Any]) -> bool:
    """Whether these are its partial derivatives, as far as differences can tell."""
    places = [place for place, kind in enumerate(primitive.inputs) if kind is Type.NUMBER]
    verdicts: dict[int, list[bool]] = {place: [] for place in places}
    for point in primitive.examples:
        value = primitive.value(*point)
        try:
            partials = [float(partial) for partial in slopes(*point, value)]
        except ArithmeticError, ValueError:
            continue
        except Exception:
            return False
        if len(partials) != len(point):
            return False
        for place in places:
            step = 1e-6 * abs(point[place])
            above, below = (
                primitive.value(*point[:place], point[place] + shift, *point[place + 1 :])
                for shift in (step, -step)
            )
            expected, claimed = above - below, 2 * step * partials[place]
            if max(abs(expected), abs(claimed)) > 1e-10 * abs(value) and math.isfinite(claimed):
                verdicts[place].append(math.isclose(expected, claimed, rel_tol=1e-3))
    return any(verdicts.values()) and all(
        sum(each) >= _LEAST_AGREEMENT * len(each) for each in verdicts.values()
    )
