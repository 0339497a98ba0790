"""Values and derivatives of programs on all the rows of a table.

Several programs travel together: program `k` is `tapes[ends[k] : ends[k + 1]]`, and its
parameters follow those of the programs before it. `columns` has one row for each input.
"""

import numpy as np

from polyfunc.kernels.blocks import BLOCK
from polyfunc.kernels.interpreter import (
    ADJOINTS,
    VALUES,
    Context,
    add_to,
    backward,
    copy,
    forward,
    make_frame,
    zero_undefined,
)
from polyfunc.kernels.jit import kernel
from polyfunc.kernels.plan import count_parameters, make_plan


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
