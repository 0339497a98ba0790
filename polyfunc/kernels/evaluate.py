"""Values and derivatives of programs on all the rows of a table.

Several programs travel together: program `k` is `tapes[ends[k] : ends[k + 1]]`, and its
parameters follow those of the programs before it. `columns` has one row for each input.
"""

import math

import numpy as np

from polyfunc.kernels.blocks import BLOCK
from polyfunc.kernels.interpreter import (
    ADJOINTS,
    VALUES,
    Context,
    add_to,
    backward,
    copy,
    dot,
    forward,
    make_frame,
    zero_undefined,
)
from polyfunc.kernels.jit import floats_at, kernel, loop, prefetch
from polyfunc.kernels.plan import count_parameters, make_plan
from polyfunc.language.tokens import COLUMN

_FLOATS_PER_CACHE_LINE = 8


@kernel
def evaluate(
    tapes: np.ndarray,
    ends: np.ndarray,
    parameters: np.ndarray,
    columns: np.ndarray,
    context: Context,
    out: np.ndarray,
) -> None:
    """Write each program's values to its row of `out`."""
    total, used = columns.shape[1], 0
    for k in range(len(ends) - 1):
        tape = tapes[ends[k] : ends[k + 1]]
        plan = make_plan(tape)
        frame = make_frame(len(plan))
        for start in range(0, total, BLOCK):
            rows = min(BLOCK, total - start)
            forward(plan, parameters[used:], columns, start, rows, frame, context, start >= 0)
            copy(out[k][start:], frame[VALUES, 0], rows)
        used += count_parameters(tape)


@kernel
def evaluate_finite(
    tape: np.ndarray, parameters: np.ndarray, sources: np.ndarray, context: Context, out: np.ndarray
) -> bool:
    """Write a program's values, reading its inputs where they lie, a block at a time.

    `sources[index]` holds a column's address, and its stride in floats. Return False, with `out`
    unfinished, on meeting an input or a value that is NaN, infinite or huge.
    """
    plan = make_plan(tape)
    frame = make_frame(len(plan))
    values = frame[VALUES]
    loaders = np.empty(len(sources), np.intp)  # for each column, the last step that reads it
    for index in range(len(plan)):
        if plan[index].op == COLUMN:
            loaders[plan[index].operand] = index
    for start in range(0, len(out), BLOCK):
        rows = min(BLOCK, len(out) - start)
        for index in range(len(plan) - 1, -1, -1):
            step = plan[index]
            step.given = step.op == COLUMN or (step.arity == 0 and start > 0)
            if step.op != COLUMN:
                continue
            if index != loaders[step.operand]:
                copy(values[index], values[loaders[step.operand]], rows)
            elif not _load_finite(values[index], sources[step.operand], start, rows):
                return False
        forward(plan, parameters, values, start, rows, frame, context, start >= 0)
        if not _is_finite(values[0], rows):
            return False
        copy(out[start:], values[0], rows)
    return True


@loop
def _load_finite(out: np.ndarray, source: np.ndarray, start: int, rows: int) -> bool:
    """Copy a block of a column, and have the next one fetched while this one is computed."""
    address, stride = source[0], source[1]
    block = floats_at(address + out.itemsize * stride * start)
    for i in range(rows):
        out[i] = block[i * stride]
    for i in range(0, rows, _FLOATS_PER_CACHE_LINE):
        prefetch(block, (BLOCK + i) * stride)
    return _is_finite(out, rows)


@loop
def _is_finite(values: np.ndarray, rows: int) -> bool:
    """A sum vectorises better than a test of each value. It also overflows past about 1e153."""
    return math.isfinite(dot(values, values, rows))


@kernel
def trace(
    tape: np.ndarray,
    parameters: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    context: Context,
    values: np.ndarray,
    adjoints: np.ndarray,
) -> None:
    """Write, for each token, its values and the weighted slope of the program along it.

    Inside a fold, those are the values at the first turn and the sum of the slopes at all turns.
    """
    plan = make_plan(tape)
    frame = make_frame(len(plan))
    total = columns.shape[1]
    for start in range(0, total, BLOCK):
        rows = min(BLOCK, total - start)
        forward(plan, parameters, columns, start, rows, frame, context, start >= 0)
        copy(frame[ADJOINTS, 0], weights[start:], rows)
        backward(plan, rows, frame, context, start >= 0)
        for index in range(len(plan)):
            position = plan[index].position
            zero_undefined(frame[ADJOINTS, index], rows)
            if plan[index].repeat:
                add_to(adjoints[position][start:], frame[ADJOINTS, index], rows)
            else:
                copy(values[position][start:], frame[VALUES, index], rows)
                copy(adjoints[position][start:], frame[ADJOINTS, index], rows)
