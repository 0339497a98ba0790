"""Run a program over one block of rows: forward for its values, backward for its derivatives.

A *frame* holds, for each step of a plan, a row of values, a row of adjoints and a row of scratch.
The *context* is `(addresses, history)`: where the primitives are, and the whole of a series.
"""

import math

import numpy as np

from polyfunc.kernels import vectormath
from polyfunc.kernels.blocks import STRIDE
from polyfunc.kernels.jit import call_block, helper, loop, reduction
from polyfunc.kernels.loops import PLACE, fold_backward, fold_forward, recur
from polyfunc.language.tokens import (
    CALL,
    COLUMN,
    CONSTANT,
    PARAMETER,
    POWER,
    PRODUCT,
    RECURRENCE,
    SUM,
    SUM_OF,
)

Context = tuple[np.ndarray, np.ndarray]

VALUES, ADJOINTS, SCRATCH = range(3)
_LARGEST_UNROLLED_POWER = 16


@helper
def make_frame(nodes: int) -> np.ndarray:
    return np.empty((3, nodes, STRIDE))


@loop
def fill(out: np.ndarray, value: float, rows: int) -> None:
    for i in range(rows):
        out[i] = value


@loop
def copy(out: np.ndarray, source: np.ndarray, rows: int) -> None:
    for i in range(rows):
        out[i] = source[i]


@loop
def add_to(out: np.ndarray, term: np.ndarray, rows: int) -> None:
    for i in range(rows):
        out[i] += term[i]


@reduction
def dot(a: np.ndarray, b: np.ndarray, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += a[i] * b[i]
    return total


@loop
def _multiply_by(out: np.ndarray, factor: np.ndarray, rows: int) -> None:
    for i in range(rows):
        out[i] *= factor[i]


@loop
def _combine(out: np.ndarray, parts: np.ndarray, is_sum: bool, rows: int) -> None:
    """Add or multiply from left to right. Stores cost most, so the first pass takes up to three."""
    if len(parts) == 1:
        copy(out, parts[0], rows)
    elif len(parts) == 2:
        a, b = parts[0], parts[1]
        for i in range(rows):
            out[i] = a[i] + b[i] if is_sum else a[i] * b[i]
    else:
        a, b, c = parts[0], parts[1], parts[2]
        for i in range(rows):
            out[i] = a[i] + b[i] + c[i] if is_sum else a[i] * b[i] * c[i]
    for k in range(3, len(parts)):
        if is_sum:
            add_to(out, parts[k], rows)
        else:
            _multiply_by(out, parts[k], rows)


@loop
def _is_unrolled(exponent: np.record) -> bool:
    halves = 2 * exponent.value
    is_small = abs(exponent.value) <= _LARGEST_UNROLLED_POWER
    return exponent.op == CONSTANT and is_small and halves == np.rint(halves)


@loop
def _unrolled_power(out: np.ndarray, base: np.ndarray, exponent: float, rows: int) -> None:
    """A whole or half power by multiplication, which is fast and allows a negative base."""
    times = int(abs(exponent))
    if times != abs(exponent):
        for i in range(rows):
            out[i] = math.sqrt(base[i])
    elif times > 0:
        copy(out, base, rows)
        times -= 1
    else:
        fill(out, 1.0, rows)
    for _ in range(times):
        _multiply_by(out, base, rows)
    if exponent < 0:
        for i in range(rows):
            out[i] = 1.0 / out[i]


@loop
def _redo_whole_powers(out: np.ndarray, base: np.ndarray, exponent: np.ndarray, rows: int) -> None:
    """A base that is not positive has no logarithm, but it does have whole powers."""
    for i in range(rows):
        if base[i] <= 0 and exponent[i] == np.rint(exponent[i]):
            out[i] = math.pow(base[i], exponent[i])


@loop
def forward(
    plan: np.ndarray,
    parameters: np.ndarray,
    columns: np.ndarray,
    start: int,
    rows: int,
    frame: np.ndarray,
    context: Context,
    fresh: bool,
) -> None:
    """Fill the frame's values. Unless `fresh`, those that no parameter moves are kept."""
    values = frame[VALUES]
    for index in range(len(plan) - 1, -1, -1):
        step, out = plan[index], values[index]
        if step.given or not (fresh or step.varies):
            continue
        if step.op == CONSTANT:
            fill(out, step.value, rows)
        elif step.op == PARAMETER:
            fill(out, parameters[step.operand], rows)
        elif step.op == COLUMN:
            copy(out, columns[step.operand][start:], rows)
        elif step.op == CALL:
            arguments, result = values[step.first].ctypes.data, out.ctypes.data
            call_block(context[0][step.operand], rows, arguments, result, 0, 0)
        elif step.op >= SUM_OF:
            fold_forward(step, values, out, frame[SCRATCH, index], rows)
        elif step.op == RECURRENCE:
            source, rate = plan[step.first].operand, values[step.first + 1, 0]
            places, slopes = columns[PLACE][start:], frame[SCRATCH, index]
            recur(source, rate, step.operand != 0, places, context[1], out, slopes, rows)
        elif step.op == POWER:
            base, exponent = values[step.first], values[step.first + 1]
            if _is_unrolled(plan[step.first + 1]):
                _unrolled_power(out, base, plan[step.first + 1].value, rows)
                continue
            logarithm = frame[SCRATCH, index]
            if fresh or plan[step.first].varies:
                for i in range(rows):
                    logarithm[i] = vectormath.log(base[i])
            for i in range(rows):
                out[i] = vectormath.exp(exponent[i] * logarithm[i])
            if math.isnan(dot(out, out, rows)):
                _redo_whole_powers(out, base, exponent, rows)
        else:
            _combine(out, values[step.first : step.first + step.arity], step.op == SUM, rows)


@loop
def backward(
    plan: np.ndarray, rows: int, frame: np.ndarray, context: Context, everywhere: bool
) -> None:
    """Spread the root's adjoint to the nodes that lead to a parameter, or `everywhere`."""
    values, adjoints = frame[VALUES], frame[ADJOINTS]
    for index in range(len(plan)):
        step, adjoint, value = plan[index], adjoints[index], values[index]
        if step.arity == 0 or not (everywhere or step.varies):
            continue
        if step.op == CALL:
            call_block(
                context[0][step.operand],
                -rows,
                values[step.first].ctypes.data,
                value.ctypes.data,
                adjoint.ctypes.data,
                adjoints[step.first].ctypes.data,
            )
            continue
        for argument in range(step.first, step.first + step.arity):
            if not (everywhere or plan[argument].varies):
                continue
            out = adjoints[argument]
            if step.op >= SUM_OF:
                fold_backward(
                    step, argument - step.first, adjoint, frame[SCRATCH, index], out, rows
                )
            elif step.op == RECURRENCE:
                fill(out, 0.0, rows)
                if argument > step.first:
                    add_to(out, adjoint, rows)
                    _multiply_by(out, frame[SCRATCH, index], rows)
            elif step.op != POWER:
                copy(out, adjoint, rows)
                for other in range(step.first, step.first + step.arity * (step.op == PRODUCT)):
                    if other != argument:
                        _multiply_by(out, values[other], rows)
            elif argument == step.first:
                base, exponent = values[argument], values[argument + 1]
                for i in range(rows):
                    out[i] = adjoint[i] * exponent[i] * value[i] / base[i]
            elif _is_unrolled(plan[argument]):
                fill(out, 0.0, rows)
            else:
                logarithm = frame[SCRATCH, index]
                for i in range(rows):
                    out[i] = adjoint[i] * value[i] * logarithm[i]


@loop
def zero_undefined(adjoint: np.ndarray, rows: int) -> None:
    """A slope is undefined only at a point (0**c) or in a branch not taken; 0 serves both."""
    for i in range(rows):
        adjoint[i] = adjoint[i] if abs(adjoint[i]) < math.inf else 0.0
