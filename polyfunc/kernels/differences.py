"""Slopes by central differences, for a block that can only compute values."""

from typing import Any

import numba
import numpy as np

from polyfunc.kernels.jit import BLOCK_SIGNATURE, OPTIONS, call_block, intrinsic, kernel

_STEP = 2.0**-18  # about the cube root of the rounding error, which balances the two errors
_LOST = 2.0**-30  # a relative change this small is mostly rounding


@intrinsic
def _address(_: Any, pointer: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ptrtoint(args[0], context.get_value_type(numba.intp))

    return numba.intp(pointer), generate


@kernel
def _pass_back(
    address: int,
    arity: int,
    stride: int,
    rows: int,
    arguments: Any,
    result: Any,
    adjoint: Any,
    out: Any,
) -> None:
    scratch = np.empty((4, rows))
    here, steps, above, below = scratch[0], scratch[1], scratch[2], scratch[3]
    for first in range(0, arity * stride, stride):
        for i in range(rows):
            here[i] = arguments[first + i]
            steps[i] = _STEP * abs(here[i]) or _STEP  # a step of 0 could never grow
        again = True
        while again:
            for side in range(2):
                for i in range(rows):
                    arguments[first + i] = here[i] + (1 - 2 * side) * steps[i]
                call_block(address, rows, _address(arguments), scratch[2 + side].ctypes.data, 0, 0)
            # An argument may be small by chance, and not because its scale is.
            again = False
            for i in range(rows):
                if steps[i] < _STEP and abs(above[i] - below[i]) < _LOST * abs(result[i]):
                    steps[i], again = min(steps[i] * 2.0**10, _STEP), True
        for i in range(rows):
            arguments[first + i] = here[i]
            rise, fall = above[i] - result[i], result[i] - below[i]
            # At the edge of the domain only one side has a value.
            change = fall if rise != rise else rise if fall != fall else (rise + fall) / 2
            out[first + i] = adjoint[i] * change / steps[i]


def differenced(address: int, arity: int, stride: int) -> Any:
    """A block that takes its values from the one at `address`, and estimates their slopes."""

    def block(rows: int, arguments: Any, result: Any, adjoint: Any, out: Any) -> None:
        if rows >= 0:
            call_block(address, rows, _address(arguments), _address(result), 0, 0)
        else:
            _pass_back(address, arity, stride, -rows, arguments, result, adjoint, out)

    return numba.cfunc(BLOCK_SIGNATURE, **OPTIONS)(block)
