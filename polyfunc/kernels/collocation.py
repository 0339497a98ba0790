"""How far a path is from solving a system of differential equations, step by step.

A step is one of the Hermite-Simpson rule (Lobatto IIIA), which is A-stable and of order four. Its
*defect* is zero on a solution. The states at both its ends are given, so all the steps of a path
are evaluated at once, as rows, and a stiff or exploding system costs what any other does.

A *system* is `(tape, states, slots, context)`: the sum of the equations, the table's row for each
state, and each parameter's place among the distinct constants. A *mesh* is `(nodes, middles,
steps)`: the table at the steps' ends and middles, whose states are overwritten, and the steps'
lengths. A step of length zero parts two runs.
"""

import math

import numpy as np

from polyfunc.kernels.blocks import BLOCK
from polyfunc.kernels.interpreter import (
    ADJOINTS,
    Context,
    add_to,
    backward,
    copy,
    fill,
    forward,
    make_frame,
    zero_undefined,
)
from polyfunc.kernels.jit import helper, kernel, loop
from polyfunc.kernels.plan import make_plan, values_of
from polyfunc.language.tokens import COLUMN, PARAMETER

System = tuple[np.ndarray, np.ndarray, np.ndarray, Context]
Mesh = tuple[np.ndarray, np.ndarray, np.ndarray]
# A system made ready to run: its plan and frame, and for each step its equation and its variable.
Field = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, System]
# The defects; their slopes on the states before and after; how the constants lower them; and the
# equations' slopes on the states in the middle. The last axis of each is the step.
Steps = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@helper
def make_field(system: System) -> Field:
    """The variables are the states, and then the constants. Other steps have the variable -1."""
    tape, states, slots, _ = system
    plan = make_plan(tape)
    equations, variables = np.empty(len(plan), np.int64), np.empty(len(plan), np.int64)
    for index in range(len(plan)):
        step, variables[index] = plan[index], -1
        for argument in range(step.first, step.first + step.arity):
            equations[argument] = equations[index] if index else argument - 1
        if step.op == PARAMETER:
            variables[index] = len(states) + slots[step.operand]
        for state in range(len(states)):
            if step.op == COLUMN and step.operand == states[state]:
                variables[index] = state
    return plan, make_frame(plan), equations, variables, system


@helper
def _rates(field: Field, constants: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each equation's value on each row, and its slope on each variable."""
    plan, frame, equations, variables, (_, states, slots, context) = field
    count, total = len(states), table.shape[1]
    parameters = np.empty(len(slots))
    for place in range(len(slots)):
        parameters[place] = constants[slots[place]]
    rates, slopes = np.empty((count, total)), np.zeros((count, count + len(constants), total))
    for start in range(0, total, BLOCK):
        rows = min(BLOCK, total - start)
        forward(plan, parameters, table, start, rows, frame, context, start >= 0)
        fill(frame[ADJOINTS, 0], 1.0, rows)
        backward(plan, rows, frame, context, start >= 0)
        _gather(plan, frame, equations, variables, start, rows, rates, slopes)
    return rates, slopes


@loop
def _gather(
    plan: np.ndarray,
    frame: np.ndarray,
    equations: np.ndarray,
    variables: np.ndarray,
    start: int,
    rows: int,
    rates: np.ndarray,
    slopes: np.ndarray,
) -> None:
    for i in range(len(rates)):
        copy(rates[i][start:], values_of(plan[1 + i]), rows)
    for index in range(1, len(plan)):
        if variables[index] >= 0:
            adjoint = frame[ADJOINTS, index]
            zero_undefined(adjoint, rows)
            add_to(slopes[equations[index], variables[index]][start:], adjoint, rows)


@helper
def collocate(field: Field, constants: np.ndarray, mesh: Mesh, path: np.ndarray) -> Steps:
    """Linearize every step of a path, which has a row for each state."""
    nodes, middles, h = mesh
    states, count, total = field[4][1], len(path), len(h)
    for i in range(count):
        copy(nodes[states[i]], path[i], total + 1)
    rates, slopes = _rates(field, constants, nodes)
    for i in range(count):
        x, f, middle = path[i], rates[i], middles[states[i]]
        for k in range(total):
            middle[k] = (x[k] + x[k + 1]) / 2 + h[k] / 8 * (f[k] - f[k + 1]) if h[k] else x[k]
    inner_rates, inner = _rates(field, constants, middles)

    defects, effects = np.empty((count, total)), np.empty((count, len(constants), total))
    before, after = np.empty((count, count, total)), np.empty((count, count, total))
    for i in range(count):
        x, f, defect = path[i], rates[i], defects[i]
        for k in range(total):
            rise = h[k] / 6 * (f[k] + 4 * inner_rates[i, k] + f[k + 1])
            defect[k] = x[k + 1] - x[k] - rise if h[k] else 0.0
    _differentiate(h, slopes, inner, before, after, effects)
    return defects, before, after, effects, inner


@loop
def _differentiate(
    h: np.ndarray,
    slopes: np.ndarray,
    inner: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    effects: np.ndarray,
) -> None:
    """The chain rule, through the rates at the ends and the state that they give the middle."""
    count, total = len(before), len(h)
    for i in range(count):
        for j in range(count):
            left, right, own, unit = before[i, j], after[i, j], slopes[i, j], 1.0 * (i == j)
            for k in range(total):
                left[k] = -(unit if h[k] else 0.0) - h[k] / 6 * (own[k] + 2 * inner[i, j, k])
                right[k] = (unit if h[k] else 0.0) - h[k] / 6 * (own[k + 1] + 2 * inner[i, j, k])
            for via in range(count):
                first, second = inner[i, via], slopes[via, j]
                for k in range(total):
                    left[k] -= h[k] * h[k] / 12 * first[k] * second[k]
                    right[k] += h[k] * h[k] / 12 * first[k] * second[k + 1]
        for j in range(effects.shape[1]):
            effect, own, middle = effects[i, j], slopes[i, count + j], inner[i, count + j]
            for k in range(total):
                effect[k] = h[k] / 6 * (own[k] + 4 * middle[k] + own[k + 1])
            for via in range(count):
                first, second = inner[i, via], slopes[via, count + j]
                for k in range(total):
                    effect[k] += h[k] * h[k] / 12 * first[k] * (second[k] - second[k + 1])


@kernel
def linearize(system: System, constants: np.ndarray, mesh: Mesh, path: np.ndarray) -> Steps:
    return collocate(make_field(system), constants, mesh, path)


@loop
def eliminate(rows: np.ndarray) -> float:
    """Solve `[A | B]` into `[I | X]` in place, and return the size of A's determinant."""
    count, width, determinant = rows.shape[0], rows.shape[1], 1.0
    for j in range(count):
        best = j
        for i in range(j + 1, count):
            if abs(rows[i, j]) > abs(rows[best, j]):
                best = i
        pivot = rows[best, j]
        determinant *= math.fabs(pivot)
        for column in range(j, width):
            scaled = rows[best, column] / pivot
            rows[best, column] = rows[j, column]
            rows[j, column] = scaled
        for i in range(count):
            share = rows[i, j] * (i != j)
            for column in range(j, width):
                rows[i, column] -= share * rows[j, column]
    return determinant
