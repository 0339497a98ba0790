"""Values of a program on a user's own table, whose columns are read where they lie.

`sources[index]` holds a column's address, and its stride in floats.
"""

import math

import numpy as np

from polyfunc.kernels.blocks import BLOCK
from polyfunc.kernels.interpreter import CACHE_LINE, VALUES, Context, copy, dot, forward, make_frame
from polyfunc.kernels.jit import floats_at, kernel, loop, prefetch
from polyfunc.kernels.plan import make_plan, values_of
from polyfunc.language.tokens import COLUMN


@kernel
def evaluate_finite(
    tape: np.ndarray, parameters: np.ndarray, sources: np.ndarray, context: Context, out: np.ndarray
) -> bool:
    """Return False, with `out` unfinished, on an input or value that is NaN, infinite or huge."""
    plan = make_plan(tape)
    finders = np.empty(len(sources), np.intp)  # for each column, the first step to need it
    for index in range(len(plan)):
        if plan[index].op == COLUMN:
            finders[plan[index].operand] = index
    return _stream(plan, parameters, sources, finders, make_frame(plan), context, out)


@loop
def _stream(
    plan: np.ndarray,
    parameters: np.ndarray,
    sources: np.ndarray,
    finders: np.ndarray,
    frame: np.ndarray,
    context: Context,
    out: np.ndarray,
) -> bool:
    root = plan[0]
    for start in range(0, len(out), BLOCK):
        rows, result = min(BLOCK, len(out) - start), out[start:]
        for index in range(len(plan) - 1, -1, -1):
            step = plan[index]
            step.given = step.op == COLUMN or (step.arity == 0 and start > 0)
            if step.op != COLUMN:
                continue
            if index == finders[step.operand]:
                _find(step, sources[step.operand], start, rows)
                if not (step.exposed or _is_finite(values_of(step), rows)):
                    return False
            elif step.movable:
                step.address = plan[finders[step.operand]].address
            else:
                copy(values_of(step), values_of(plan[finders[step.operand]]), rows)
        if root.arity:
            root.address = result.ctypes.data
        forward(plan, parameters, frame[VALUES], start, rows, frame, context, start >= 0)
        if not root.arity:
            copy(result, values_of(root), rows)
        if not _is_finite(result, rows):
            return False
    return True


@loop
def _find(step: np.record, source: np.ndarray, start: int, rows: int) -> None:
    """Point the step at a block of its column, or gather that; and have the next one fetched."""
    out, stride = values_of(step), source[1]
    address = source[0] + out.itemsize * stride * start
    block = floats_at(address)
    for i in range(0, rows, CACHE_LINE):
        prefetch(block, (BLOCK + i) * stride)
    if stride == 1 and step.movable:
        step.address = address
    else:
        for i in range(rows):
            out[i] = block[i * stride]


@loop
def _is_finite(values: np.ndarray, rows: int) -> bool:
    """A sum vectorises better than a test of each value. It also overflows past about 1e153."""
    return math.isfinite(dot(values, values, rows))
