"""Values and derivatives of programs on all the rows of a table.

Several programs travel together: program `k` is `tapes[ends[k] : ends[k + 1]]`, and its
parameters follow those of the programs before it. `columns` has one row for each input.
"""

import numpy as np

from polyfunc.kernels.blocks import BLOCK
from polyfunc.kernels.interpreter import (
    ADJOINTS,
    Context,
    add_to,
    backward,
    copy,
    forward,
    make_frame,
    zero_undefined,
)
from polyfunc.kernels.jit import kernel, loop
from polyfunc.kernels.plan import count_parameters, make_plan, values_of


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
    used = 0
    for k in range(len(ends) - 1):
        tape = tapes[ends[k] : ends[k + 1]]
        plan = make_plan(tape)
        _evaluate_one(plan, parameters[used:], columns, make_frame(plan), context, out[k])
        used += count_parameters(tape)


@loop
def _evaluate_one(
    plan: np.ndarray,
    parameters: np.ndarray,
    columns: np.ndarray,
    frame: np.ndarray,
    context: Context,
    out: np.ndarray,
) -> None:
    for start in range(0, len(out), BLOCK):
        rows = min(BLOCK, len(out) - start)
        forward(plan, parameters, columns, start, rows, frame, context, start >= 0)
        copy(out[start:], values_of(plan[0]), rows)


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
    frame = make_frame(plan)
    total = columns.shape[1]
    for start in range(0, total, BLOCK):
        rows = min(BLOCK, total - start)
        forward(plan, parameters, columns, start, rows, frame, context, start >= 0)
        copy(frame[ADJOINTS, 0], weights[start:], rows)
        backward(plan, rows, frame, context, start >= 0)
        _record(plan, frame, start, rows, values, adjoints)


@loop
def _record(
    plan: np.ndarray,
    frame: np.ndarray,
    start: int,
    rows: int,
    values: np.ndarray,
    adjoints: np.ndarray,
) -> None:
    for index in range(len(plan)):
        step, adjoint = plan[index], frame[ADJOINTS, index]
        zero_undefined(adjoint, rows)
        if step.repeat:
            add_to(adjoints[step.position][start:], adjoint, rows)
        else:
            copy(values[step.position][start:], values_of(step), rows)
            copy(adjoints[step.position][start:], adjoint, rows)
