"""Compile a primitive into a loop over one block of rows, which kernels call through a pointer.

The kernels therefore know no primitive by name, and a new one never recompiles them.
"""

import hashlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np

from polyfunc.kernels import vectormath
from polyfunc.kernels.jit import BLOCK_SIGNATURE, cached, inline, intrinsic
from polyfunc.language.primitive import Primitive, with_math
from polyfunc.language.standard import STANDARD

BLOCK = 256
STRIDE = BLOCK + 8  # the padding keeps rows from competing for the same cache sets

# `compile_block` binds these anew for each primitive.
ARITY: Any = None
function: Any = None
slopes: Any = None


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


def _named(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """numba keys its disk cache and its symbols by name, so each copy needs its own."""
    function.__name__ = function.__qualname__ = name
    return function


@cache
def _digest(*files: str) -> str:
    return hashlib.sha256(b"".join(Path(file).read_bytes() for file in files)).hexdigest()[:8]


@cache
def compile_block(primitive: Primitive) -> Any:
    """The primitive as a C function with `BLOCK_SIGNATURE`."""
    sources = _digest(primitive.function.__code__.co_filename, vectormath.__file__)
    name = f"{primitive.function.__name__}_{sources}"
    flat = (0.0,) * len(primitive.inputs)
    slopes = primitive.slopes or (lambda *_: flat)
    names = {
        **globals(),
        "ARITY": len(primitive.inputs),
        "function": inline(_named(with_math(primitive.function, vectormath), f"value_{name}")),
        "slopes": inline(_named(with_math(slopes, vectormath), f"slopes_{name}")),
    }
    block = _named(FunctionType(_block.__code__, names), f"block_{name}")
    return cached(partial(numba.cfunc, BLOCK_SIGNATURE), block)


@cache
def block_addresses() -> np.ndarray:
    """Where each primitive's code is, by its identifier."""
    addresses = np.zeros(max(primitive.identifier for primitive in STANDARD) + 1, np.intp)
    for primitive in STANDARD:
        addresses[primitive.identifier] = compile_block(primitive).address
    return addresses
