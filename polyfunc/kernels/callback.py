"""A block that calls back into Python, for a primitive that numba cannot compile."""

import _thread
import ctypes
from collections.abc import Callable
from threading import Timer
from typing import Any

import numpy as np

from polyfunc.language.primitive import Primitive

POINTER = ctypes.POINTER(ctypes.c_double)
_SIGNATURE = ctypes.CFUNCTYPE(None, ctypes.c_ssize_t, *[ctypes.c_void_p] * 4)


def agrees(primitive: Primitive, compute: Callable[[np.ndarray], np.ndarray]) -> bool:
    """Whether a faster way, which takes a row for each argument, is right on the examples."""
    arguments = np.array(primitive.examples, float).reshape(-1, len(primitive.inputs)).T
    with np.errstate(all="ignore"):
        expected = _one_by_one(primitive, arguments)
        # Where the function magnifies rounding errors, no two ways need agree.
        nudged = _one_by_one(primitive, arguments * (1 + 1e-13))
        stable = np.isclose(nudged, expected, rtol=1e-9, atol=0)
        rounding = 1e-12 * min(np.abs(expected).max(), 1.0)
        try:
            values = np.broadcast_to(compute(arguments), expected.shape)
            return np.allclose(values[stable], expected[stable], rtol=1e-8, atol=rounding)
        except Exception:
            return False


def _one_by_one(primitive: Primitive, arguments: np.ndarray) -> np.ndarray:
    return np.array([primitive.value(*row) for row in arguments.T.tolist()])


def _all_at_once(primitive: Primitive, arguments: np.ndarray) -> np.ndarray:
    """Much faster, where the function is made of ufuncs, as those of scipy.special are."""
    usable = np.isfinite(arguments).all(axis=0)
    if primitive.defined:
        usable &= list(map(primitive.defined, *arguments.tolist(), strict=True))
    values = np.full(len(usable), np.nan)
    values[usable] = primitive.function(*arguments[:, usable])
    return values


def block(primitive: Primitive, stride: int) -> tuple[int, Any]:
    """The address of a C function that gives values but no slopes, and its owner."""
    takes_arrays = agrees(primitive, lambda arguments: _all_at_once(primitive, arguments))
    arity = len(primitive.inputs)
    frame, row = ctypes.c_double * (arity * stride), ctypes.c_double * stride

    def view(kind: Any, address: int) -> np.ndarray:
        return np.frombuffer(kind.from_address(address)).reshape(-1, stride)

    @np.errstate(all="ignore")
    def compute(arguments: np.ndarray) -> np.ndarray:
        try:
            return (_all_at_once if takes_arrays else _one_by_one)(primitive, arguments)
        except Exception:
            return _one_by_one(primitive, arguments)

    def run(rows: int, arguments: int, result: int, adjoint: int, out: int) -> None:
        try:
            if rows < 0:
                view(frame, out)[:, :-rows] = 0.0
            else:
                view(row, result)[0, :rows] = compute(view(frame, arguments)[:, :rows])
        except KeyboardInterrupt:
            # No exception can pass through the kernel, so finish and have Ctrl-C come again.
            run(rows, arguments, result, adjoint, out)
            Timer(0.01, _thread.interrupt_main).start()

    code = _SIGNATURE(run)
    return ctypes.cast(code, ctypes.c_void_p).value or 0, code
