"""Run a program over one block of rows: forward for its values, backward for its derivatives.

A *frame* holds, for each step of a plan, a row of values, a row of adjoints and a row of scratch.
A step's values may lie elsewhere, so that a column or a result need not be copied: see `values_of`.
The *context* is `(addresses, history)`: where the primitives are, and the whole of a series.
"""

import math

import numpy as np

from polyfunc.kernels import vectormath
from polyfunc.kernels.blocks import STRIDE
from polyfunc.kernels.jit import call_block, helper, loop, reduction
from polyfunc.kernels.loops import PLACE, fold_backward, fold_forward, recur
from polyfunc.kernels.plan import values_of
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
CACHE_LINE = 8  # floats
_LARGEST_UNROLLED_POWER = 16


@helper
def make_frame(plan: np.ndarray) -> np.ndarray:
    """Give the steps their rows, on cache lines, and add a spare. It must outlive their use."""
    length = 3 * (len(plan) + 1) * STRIDE
    memory = np.empty(length + CACHE_LINE)
    skipped = -(memory.ctypes.data // memory.itemsize) & (CACHE_LINE - 1)
    frame = memory[skipped : skipped + length].reshape((3, len(plan) + 1, STRIDE))
    for index in range(len(plan)):
        plan[index].address = frame[VALUES, index].ctypes.data
    return frame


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
        copy(out, values_of(parts[0]), rows)
    elif len(parts) == 2:
        a, b = values_of(parts[0]), values_of(parts[1])
        for i in range(rows):
            out[i] = a[i] + b[i] if is_sum else a[i] * b[i]
    else:
        a, b, c = values_of(parts[0]), values_of(parts[1]), values_of(parts[2])
        for i in range(rows):
            out[i] = a[i] + b[i] + c[i] if is_sum else a[i] * b[i] * c[i]
    for k in range(3, len(parts)):
        if is_sum:
            add_to(out, values_of(parts[k]), rows)
        else:
            _multiply_by(out, values_of(parts[k]), rows)


@loop
def _is_reciprocal(step: np.record, plan: np.ndarray) -> bool:
    exponent = step.first + 1
    return step.op == POWER and plan[exponent].op == CONSTANT and plan[exponent].value == -1


@loop
def _divide_out(out: np.ndarray, parts: np.ndarray, plan: np.ndarray, rows: int) -> None:
    """A product that divides where it has a reciprocal: 49/49 is 1, but 49*(1/49) is less."""
    fill(out, 1.0, rows)
    for k in range(len(parts)):
        if not _is_reciprocal(parts[k], plan):
            _multiply_by(out, values_of(parts[k]), rows)
    for k in range(len(parts)):
        if _is_reciprocal(parts[k], plan):
            divisor = values_of(plan[parts[k].first])
            for i in range(rows):
                out[i] /= divisor[i]


@loop
def _is_unrolled(exponent: np.record) -> bool:
    halves = 2 * exponent.value
    is_small = abs(exponent.value) <= _LARGEST_UNROLLED_POWER
    return exponent.op == CONSTANT and is_small and halves == np.rint(halves)


@loop
def _unrolled_power(out: np.ndarray, base: np.ndarray, exponent: float, rows: int) -> None:
    """A whole or half power by multiplication, which is fast and allows a negative base."""
    times = int(abs(exponent))
    if exponent == -1:
        for i in range(rows):
            out[i] = 1.0 / base[i]
        return
    if times != abs(exponent):
        for i in range(rows):
            out[i] = math.sqrt(base[i])
    elif times >= 2:
        for i in range(rows):
            out[i] = base[i] * base[i]
        times -= 2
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
    for index in range(len(plan) - 1, -1, -1):
        step = plan[index]
        out, parts = values_of(step), plan[step.first : step.first + step.arity]
        if step.given or not (fresh or step.varies):
            continue
        if step.op == CONSTANT:
            fill(out, step.value, rows)
        elif step.op == PARAMETER:
            fill(out, parameters[step.operand], rows)
        elif step.op == COLUMN and step.movable:
            step.address = columns[step.operand][start:].ctypes.data
        elif step.op == COLUMN:
            copy(out, columns[step.operand][start:], rows)
        elif step.op == CALL:
            call_block(context[0][step.operand], rows, parts[0].address, step.address, 0, 0)
        elif step.op >= SUM_OF:
            fold_forward(step, parts, out, frame[SCRATCH, index], rows)
        elif step.op == RECURRENCE:
            source, rate = parts[0].operand, values_of(parts[1])[0]
            places, slopes = columns[PLACE][start:], frame[SCRATCH, index]
            recur(source, rate, step.operand != 0, places, context[1], out, slopes, rows)
        elif step.op == POWER:
            base, exponent = values_of(parts[0]), values_of(parts[1])
            if _is_unrolled(parts[1]):
                _unrolled_power(out, base, parts[1].value, rows)
                continue
            logarithm = frame[SCRATCH, index]
            if fresh or parts[0].varies:
                for i in range(rows):
                    logarithm[i] = vectormath.log(base[i])
            for i in range(rows):
                out[i] = vectormath.exp(exponent[i] * logarithm[i])
            if math.isnan(dot(out, out, rows)):
                _redo_whole_powers(out, base, exponent, rows)
        elif step.op == PRODUCT and step.decisive:
            _divide_out(out, parts, plan, rows)
        else:
            _combine(out, parts, step.op == SUM, rows)


@loop
def backward(
    plan: np.ndarray, rows: int, frame: np.ndarray, context: Context, everywhere: bool
) -> None:
    """Spread the root's adjoint to the nodes that lead to a parameter, or `everywhere`."""
    adjoints = frame[ADJOINTS]
    for index in range(len(plan)):
        step, adjoint, value = plan[index], adjoints[index], values_of(plan[index])
        if step.arity == 0 or not (everywhere or step.varies):
            continue
        if step.op == CALL:
            call_block(
                context[0][step.operand],
                -rows,
                plan[step.first].address,
                step.address,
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
                        _multiply_by(out, values_of(plan[other]), rows)
            elif argument == step.first:
                base, exponent = values_of(plan[argument]), values_of(plan[argument + 1])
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
