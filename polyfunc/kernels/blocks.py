"""Compile a primitive into a loop over one block of rows, which kernels call through a pointer.

The kernels therefore know no primitive by name, and a new one never recompiles them.
"""

import math
import re
from collections.abc import Callable
from functools import cache, partial
from threading import RLock
from types import FunctionType
from typing import Any, NamedTuple

import numba
import numpy as np

from polyfunc.kernels import callback, vectormath
from polyfunc.kernels.differences import differenced
from polyfunc.kernels.jit import BLOCK_SIGNATURE, OPTIONS, cached, digest, helper, inline, intrinsic
from polyfunc.language.primitive import ENROLLED, Primitive, with_math
from polyfunc.language.types import Type

BLOCK = 256
STRIDE = BLOCK + 8  # the padding keeps rows from competing for the same cache sets

# These are bound anew for each primitive.
ARITY: Any = None
function: Any = None
slopes: Any = None
defined: Any = None

_addresses = np.zeros(0, np.intp)
_compiling = RLock()


class Block(NamedTuple):
    """A C function with `BLOCK_SIGNATURE`.

    Attributes:
        code: What must stay alive while `address` is in use.
        obstacle: Why it calls back into Python, if it does.
    """

    address: int
    code: Any
    obstacle: str | None = None


@intrinsic(prefer_literal=True)
def _gather(_: Any, rows: Any, i: Any, arity: Any) -> Any:
    """Element `i` of `arity` neighbouring rows, as a tuple. Slicing would block vectorisation."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        offsets = [
            builder.add(args[1], args[1].type(j * STRIDE)) for j in range(arity.literal_value)
        ]
        values = [builder.load(builder.gep(args[0], [offset])) for offset in offsets]
        return context.make_tuple(builder, signature.return_type, values)

    return numba.types.UniTuple(numba.float64, arity.literal_value)(rows, i, arity), generate


def _block(rows: int, arguments: Any, result: Any, adjoint: Any, argument_adjoints: Any) -> None:
    """Compute `result`; or, where `rows` is negative, pass `adjoint` back to the arguments."""
    for i in range(rows):
        result[i] = function(*_gather(arguments, i, ARITY))
    for j in range(ARITY):
        for i in range(-rows):
            partials = slopes(*_gather(arguments, i, ARITY) + (result[i],))  # noqa: RUF005
            argument_adjoints[j * STRIDE + i] = adjoint[i] * partials[j]


def _guarded(*args: float) -> float:
    """`Primitive.value`, compiled. A loop in `function` might never end on NaN or infinity."""
    zero = 0.0
    for j in range(ARITY):
        zero += 0.0 * args[j]
    try:
        return function(*args) if zero == 0.0 and defined(*args) else math.nan
    except Exception:
        return math.nan


def _bound(template: Callable[..., Any], **names: Any) -> FunctionType:
    return FunctionType(template.__code__, {**globals(), **names})


def _named(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """numba keys its disk cache and its symbols by name, so each copy needs its own."""
    function.__name__ = function.__qualname__ = name
    return function


def _flat(arity: int) -> Callable[..., tuple[float, ...]]:
    zeros = (0.0,) * arity
    return lambda *_: zeros


def _built_in(primitive: Primitive) -> Block:
    sources = digest(primitive.function.__code__.co_filename)
    name, arity = f"{primitive.function.__name__}_{sources}", len(primitive.inputs)
    slopes = primitive.slopes or _flat(arity)
    block = _bound(
        _block,
        ARITY=arity,
        function=inline(_named(with_math(primitive.function, vectormath), f"value_{name}")),
        slopes=inline(_named(with_math(slopes, vectormath), f"slopes_{name}")),
    )
    code = cached(partial(numba.cfunc, BLOCK_SIGNATURE), _named(block, f"block_{name}"))
    return Block(code.address, code)


def _checked(function: Callable[..., Any], signature: Any) -> Any:
    """Compile a user's function, in which a bad index raises instead of reading stray memory."""
    compiler = partial(helper, forceinline=True, boundscheck=True)
    compiled = compiler(with_math(function, vectormath, compiler))
    compiled.compile(signature)
    compiled.disable_compile()
    return compiled


def _users(primitive: Primitive) -> Block:
    """Never cached on disk: numba cannot tell when a helper or a global has changed."""
    arity = len(primitive.inputs)
    kinds = [numba.boolean if kind is Type.BOOLEAN else numba.float64 for kind in primitive.inputs]
    guarded = _bound(
        _guarded,
        ARITY=arity,
        function=_checked(primitive.function, numba.float64(*kinds)),
        defined=_checked(primitive.defined, numba.boolean(*kinds))
        if primitive.defined
        else inline(lambda *_: True),
    )
    slopes, exact = inline(_flat(arity)), primitive.output is not Type.NUMBER
    if primitive.slopes:
        signature = numba.types.UniTuple(numba.float64, arity)(*kinds, numba.float64)
        try:
            partials = _checked(primitive.slopes, signature)
            slopes, exact = inline(_guarded_slopes(partials, arity)), True
        except Exception:
            pass  # differences serve instead
    block = _bound(_block, ARITY=arity, function=inline(guarded), slopes=slopes)
    code: Any = numba.cfunc(BLOCK_SIGNATURE, **OPTIONS)(block)
    if not callback.agrees(primitive, partial(_run, code)):
        raise ArithmeticError("Its compiled values differ from its values in Python")
    return Block(code.address, code) if exact else _with_differences(code.address, code, arity)


def _guarded_slopes(partials: Any, arity: int) -> Callable[..., tuple[float, ...]]:
    undefined = (math.nan,) * arity

    def slopes(*args: float) -> tuple[float, ...]:
        try:
            return partials(*args) if args[-1] == args[-1] else undefined
        except Exception:
            return undefined

    return slopes


def _run(code: Any, arguments: np.ndarray) -> np.ndarray:
    """A compiled block's values, from one row of at most `BLOCK` values for each argument."""
    arity, rows = arguments.shape
    frame = np.zeros((arity + 1, STRIDE))
    frame[:arity, :rows] = arguments
    given, result = (row.ctypes.data_as(callback.POINTER) for row in (frame, frame[arity]))
    code.ctypes(rows, given, result, None, None)
    return frame[arity, :rows]


def _with_differences(address: int, code: Any, arity: int, obstacle: str | None = None) -> Block:
    outer = differenced(address, arity, STRIDE)
    return Block(outer.address, (outer, code), obstacle)


def obstacle_in(error: Exception) -> str:
    """The line of a compiler's error that says what is wrong."""
    lines = re.sub(r"\x1b\[[\d;]*m", "", str(error)).splitlines()
    reasons = (line.strip() for line in lines if line.strip() and not line.startswith("Failed in"))
    return next(reasons, type(error).__name__)


@cache
def compile_block(primitive: Primitive) -> Block:
    if primitive.built_in:
        return _built_in(primitive)
    try:
        return _users(primitive)
    except Exception as error:  # numba's errors share no base class
        address, code = callback.block(primitive, STRIDE)
        if primitive.output is not Type.NUMBER:
            return Block(address, code, obstacle_in(error))
        return _with_differences(address, code, len(primitive.inputs), obstacle_in(error))


def block_addresses() -> np.ndarray:
    """Where each primitive's code is, by its identifier."""
    global _addresses
    if len(_addresses) < len(ENROLLED):
        with _compiling:
            _addresses = np.array([compile_block(each).address for each in ENROLLED], np.intp)
    return _addresses
