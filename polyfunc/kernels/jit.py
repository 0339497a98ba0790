"""How kernels are compiled, and the few machine operations that numba does not offer."""

from collections.abc import Callable
from typing import Any

import numba.extending
from llvmlite import ir
from numba import types

# numba's own annotations cover neither its options nor how intrinsics are called.
njit: Any = numba.njit
intrinsic: Any = numba.extending.intrinsic

# NumPy's error model gives inf and NaN instead of raising, which lets loops vectorise.
OPTIONS: dict[str, Any] = {"error_model": "numpy"}

# What a primitive is compiled to: (rows, arguments, result, adjoint, arguments' adjoints).
BLOCK_SIGNATURE = types.void(types.intp, *[types.CPointer(types.float64)] * 4)


def cached(compiler: Callable[..., Any], function: Callable[..., Any], **options: Any) -> Any:
    """Compile with the disk cache, or without it where numba finds nowhere to write."""
    try:
        return compiler(cache=True, **OPTIONS, **options)(function)
    except RuntimeError:
        return compiler(**OPTIONS, **options)(function)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls."""
    return cached(njit, function, nogil=True, no_cfunc_wrapper=True)


def helper(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function that only kernels call. It is cached as a part of them."""
    return njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS, **options)(function)


def loop(function: Callable[..., Any]) -> Any:
    """Compile a helper that allocates nothing, and so needs no reference counts.

    Those are atomic, and each costs about as much as a pass over a block.
    """
    return helper(function, _nrt=False)


def reduction(function: Callable[..., Any]) -> Any:
    """Compile a loop whose sum may be reordered into vector lanes. NaN still propagates."""
    return helper(function, _nrt=False, fastmath={"reassoc", "contract"})


def inline(function: Callable[..., Any]) -> Any:
    """Compile a scalar function into the loops that call it, so that they vectorise."""
    return helper(function, forceinline=True)


def borrower(function: Callable[..., Any]) -> Any:
    """Compile a function that returns memory it does not own as an array, even into a `loop`."""
    return helper(function, _nrt=True, forceinline=True)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a*b + c` with one rounding."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fma(*args)

    return types.float64(types.float64, types.float64, types.float64), generate


def _reinterpret(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.bitcast(args[0], context.get_value_type(signature.return_type))


@intrinsic
def bits_of(_: Any, value: Any) -> Any:
    return types.int64(types.float64), _reinterpret


@intrinsic
def from_bits(_: Any, bits: Any) -> Any:
    return types.float64(types.int64), _reinterpret


@intrinsic
def floats_at(_: Any, address: Any) -> Any:
    """A pointer to floats, from an integer. Its indices are not checked, and do not wrap."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], ir.DoubleType().as_pointer())

    return types.CPointer(types.float64)(types.intp), generate


@intrinsic
def prefetch(_: Any, floats: Any, index: Any) -> Any:
    """Ask for `floats[index]` to be brought into the cache. It may lie past the end."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        place = builder.bitcast(builder.gep(args[0], [args[1]]), pointer)
        for_reading, locality, is_data = flag(0), flag(2), flag(1)
        builder.call(function, [place, for_reading, locality, is_data])
        return context.get_dummy_value()

    return types.void(floats, types.intp), generate


@intrinsic
def call_block(_: Any, address: Any, rows: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Call the `BLOCK_SIGNATURE` function at `address`. Its pointers come as integers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = ir.DoubleType().as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [args[1].type, *[pointer] * 4])
        pointers = [builder.inttoptr(arg, pointer) for arg in args[2:]]
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), [args[1], *pointers])
        return context.get_dummy_value()

    return types.void(*[types.intp] * 6), generate
