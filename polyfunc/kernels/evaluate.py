"""Values and derivatives of programs on all the rows of a table.

Several programs travel together: program `k` is `tapes[ends[k] : ends[k + 1]]`, and its
parameters follow those of the programs before it. `columns` has one row for each input.
"""

import numpy as np

from polyfunc.kernels.blocks import BLOCK
from polyfunc.kernels.interpreter import (
    ADJOINTS,
    VALUES,
    backward,
    copy,
    forward,
    make_frame,
    make_plan,
    zero_undefined,
)
from polyfunc.kernels.jit import kernel, loop
from polyfunc.language.tokens import PARAMETER


@loop
def count_parameters(plan: np.ndarray) -> int:
    count = 0
    for step in plan:
        count += step.op == PARAMETER
    return count


@kernel
def evaluate(
    tapes: np.ndarray,
    ends: np.ndarray,
    parameters: np.ndarray,
    columns: np.ndarray,
    addresses: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write each program's values to its row of `out`."""
    total, used = columns.shape[1], 0
    for k in range(len(ends) - 1):
        plan = make_plan(tapes[ends[k] : ends[k + 1]])
        frame = make_frame(len(plan))
        for start in range(0, total, BLOCK):
            rows = min(BLOCK, total - start)
            forward(plan, parameters[used:], columns, start, rows, frame, addresses, start >= 0)
            copy(out[k][start:], frame[VALUES, 0], rows)
        used += count_parameters(plan)


@kernel
def trace(
    tape: np.ndarray,
    parameters: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    addresses: np.ndarray,
    values: np.ndarray,
    adjoints: np.ndarray,
) -> None:
    """Write, for each token, its values and the weighted slope of the program along it."""
    plan = make_plan(tape)
    frame = make_frame(len(plan))
    total = columns.shape[1]
    for start in range(0, total, BLOCK):
        rows = min(BLOCK, total - start)
        forward(plan, parameters, columns, start, rows, frame, addresses, start >= 0)
        copy(frame[ADJOINTS, 0], weights[start:], rows)
        backward(plan, rows, frame, addresses, start >= 0)
        for index in range(len(plan)):
            position = plan[index].position
            zero_undefined(frame[ADJOINTS, index], rows)
            copy(values[position][start:], frame[VALUES, index], rows)
            copy(adjoints[position][start:], frame[ADJOINTS, index], rows)
