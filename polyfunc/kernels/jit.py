"""How kernels are compiled, and the few machine operations that numba does not offer."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba.extending
from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target

# numba's own annotations cover neither its options nor how intrinsics are called.
njit: Any = numba.njit
intrinsic: Any = numba.extending.intrinsic

# NumPy's error model gives inf and NaN instead of raising, which lets loops vectorise.
OPTIONS: dict[str, Any] = {"error_model": "numpy"}

# What a primitive is compiled to: (rows, arguments, result, adjoint, arguments' adjoints).
BLOCK_SIGNATURE = types.void(types.intp, *[types.CPointer(types.float64)] * 4)

# The files whose code or constants are compiled into kernels: these, and what these import.
_PACKAGE = Path(__file__).parents[1]
SOURCES = (
    *sorted(_PACKAGE.glob("kernels/*.py")),
    *(_PACKAGE / "language" / name for name in ("primitive.py", "tokens.py", "types.py")),
)

# Of the processors that numba compiles for, only x86 may lack a fused multiply-add.
_TRIPLE, _, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
HAS_FMA = not _TRIPLE.startswith("x86") or "+fma" in _FEATURES.split(",")


@cache
def digest(*files: str | Path) -> str:
    return hashlib.sha256(b"".join(Path(file).read_bytes() for file in files)).hexdigest()[:12]


def cached(compiler: Callable[..., Any], function: Callable[..., Any], **options: Any) -> Any:
    """Compile with the disk cache, or without it where numba finds nowhere to write."""
    # numba watches only the file that defines the function, but it keys its cache by name.
    function.__qualname__ += f"_{digest(*SOURCES)}"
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
    """`a*b + c`, with one rounding if `HAS_FMA` and otherwise with two."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # Where the processor cannot fuse them, LLVM would call a very slow library routine.
        return builder.fma(*args) if HAS_FMA else builder.fadd(builder.fmul(*args[:2]), args[2])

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
