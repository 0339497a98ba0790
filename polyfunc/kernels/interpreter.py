"""Run a program over one block of rows: forward for its values, backward for its derivatives.

A *plan* lists a program's nodes so that each node's arguments are neighbours and come after it.
A *frame* holds, for each node, a row of values, a row of adjoints and a row of scratch.
"""

import math

import numpy as np

from polyfunc.kernels import vectormath
from polyfunc.kernels.blocks import STRIDE
from polyfunc.kernels.jit import call_block, helper, loop
from polyfunc.language.tokens import CALL, COLUMN, CONSTANT, PARAMETER, POWER, PRODUCT, SUM

VALUES, ADJOINTS, LOGARITHMS = range(3)
_LARGEST_UNROLLED_POWER = 16

STEP = np.dtype(
    [
        ("op", "i8"),
        ("arity", "i8"),
        ("operand", "i8"),  # as in the token, but a parameter's is its index
        ("value", "f8"),
        ("first", "i8"),  # the step of the first argument
        ("position", "i8"),  # in the tape
        ("varies", "?"),  # depends on a parameter
        ("linear", "?"),  # the program is linear in all such parameters together
        ("exponent", "?"),
    ],
    align=True,
)


@helper
def make_plan(tape: np.ndarray) -> np.ndarray:
    length = len(tape)
    plan = np.empty(length, STEP)
    step_at = np.empty(length, np.int64)
    waiting = np.empty(length + 1, np.int64)
    waiting[0], top, free = 0, 1, 1
    for position in range(length - 1, -1, -1):
        top -= 1
        step_at[position] = waiting[top]
        step, token = plan[waiting[top]], tape[position]
        step.op, step.arity, step.operand = token.op, token.arity, token.operand
        step.value, step.first, step.position = token.value, free, position
        step.varies, step.linear, step.exponent = token.op == PARAMETER, False, False
        for _ in range(token.arity):
            waiting[top] = free
            top, free = top + 1, free + 1

    parameters, any_tied = 0, False
    for position in range(length):
        step = plan[step_at[position]]
        for argument in range(step.first, step.first + step.arity):
            step.varies |= plan[argument].varies
        if step.op == POWER:
            plan[step.first + 1].exponent = True
        elif step.op == PARAMETER:
            step.operand = parameters
            parameters += 1
            tie = tape[position].operand
            for earlier in range(position if tie else 0):
                if tape[earlier].op == PARAMETER and tape[earlier].operand == tie:
                    step.operand, any_tied = plan[step_at[earlier]].operand, True

    plan[0].linear = not any_tied
    for index in range(length):
        step = plan[index]
        if step.linear and (step.op == SUM or step.op == PRODUCT):
            for argument in range(step.first, step.first + step.arity):
                plan[argument].linear = True
                if step.op == PRODUCT and plan[argument].varies:
                    break
    return plan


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


@loop
def _multiply_by(out: np.ndarray, factor: np.ndarray, rows: int) -> None:
    for i in range(rows):
        out[i] *= factor[i]


@loop
def _is_unrolled(exponent: np.record) -> bool:
    halves = 2 * exponent.value
    return (
        exponent.op == CONSTANT
        and halves == np.rint(halves)
        and (
            abs(exponent.value) <= _LARGEST_UNROLLED_POWER
            or exponent.value == np.rint(exponent.value)
        )
    )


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
def forward(
    plan: np.ndarray,
    parameters: np.ndarray,
    columns: np.ndarray,
    start: int,
    rows: int,
    frame: np.ndarray,
    addresses: np.ndarray,
    fresh: bool,
) -> None:
    """Fill the frame's values. Unless `fresh`, those that no parameter moves are kept."""
    values = frame[VALUES]
    for index in range(len(plan) - 1, -1, -1):
        step, out = plan[index], values[index]
        if not (fresh or step.varies):
            continue
        if step.op == CONSTANT:
            fill(out, step.value, rows)
        elif step.op == PARAMETER:
            fill(out, parameters[step.operand], rows)
        elif step.op == COLUMN:
            copy(out, columns[step.operand][start:], rows)
        elif step.op == CALL:
            arguments, result = values[step.first].ctypes.data, out.ctypes.data
            call_block(addresses[step.operand], rows, arguments, result, 0, 0)
        elif step.op == POWER:
            base, exponent = values[step.first], values[step.first + 1]
            if _is_unrolled(plan[step.first + 1]):
                _unrolled_power(out, base, plan[step.first + 1].value, rows)
                continue
            logarithm = frame[LOGARITHMS, index]
            if fresh or plan[step.first].varies:
                for i in range(rows):
                    logarithm[i] = vectormath.log(base[i])
            for i in range(rows):
                out[i] = vectormath.exp(exponent[i] * logarithm[i])
        else:
            copy(out, values[step.first], rows)
            for argument in range(step.first + 1, step.first + step.arity):
                if step.op == SUM:
                    add_to(out, values[argument], rows)
                else:
                    _multiply_by(out, values[argument], rows)


@loop
def backward(
    plan: np.ndarray, rows: int, frame: np.ndarray, addresses: np.ndarray, everywhere: bool
) -> None:
    """Spread the root's adjoint to the nodes that lead to a parameter, or `everywhere`."""
    values, adjoints = frame[VALUES], frame[ADJOINTS]
    for index in range(len(plan)):
        step, adjoint, value = plan[index], adjoints[index], values[index]
        if step.arity == 0 or not (everywhere or step.varies):
            continue
        if step.op == CALL:
            call_block(
                addresses[step.operand],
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
            if step.op != POWER:
                copy(out, adjoint, rows)
                for other in range(step.first, step.first + step.arity):
                    if step.op == PRODUCT and other != argument:
                        _multiply_by(out, values[other], rows)
            elif argument == step.first:
                base, exponent = values[argument], values[argument + 1]
                for i in range(rows):
                    out[i] = adjoint[i] * exponent[i] * value[i] / base[i]
            elif _is_unrolled(plan[argument]):
                fill(out, 0.0, rows)
            else:
                logarithm = frame[LOGARITHMS, index]
                for i in range(rows):
                    out[i] = adjoint[i] * value[i] * logarithm[i]


@loop
def zero_undefined(adjoint: np.ndarray, rows: int) -> None:
    """A slope is undefined only at a point (0**c) or in a branch not taken; 0 serves both."""
    for i in range(rows):
        adjoint[i] = adjoint[i] if abs(adjoint[i]) < math.inf else 0.0
