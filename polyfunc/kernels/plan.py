"""From a tape to a *plan*: its steps, so ordered that a step's arguments are neighbours after it.

A fold's body is unrolled here, once for each turn. Its copies share their parameters.
"""

import numpy as np
from numba import carray

from polyfunc.kernels.blocks import BLOCK
from polyfunc.kernels.jit import borrower, floats_at, helper, loop
from polyfunc.language.tokens import (
    CALL,
    COLUMN,
    CONSTANT,
    ELEMENT,
    INDEX,
    PARAMETER,
    POWER,
    PRODUCT,
    PRODUCT_OF,
    SUM,
    SUM_OF,
)

STEP = np.dtype(
    [
        ("op", "i8"),
        ("arity", "i8"),
        ("operand", "i8"),  # as in the token, but a parameter's is its slot
        ("value", "f8"),
        ("first", "i8"),  # the step of the first argument
        ("position", "i8"),  # in the tape
        ("turn", "i8"),  # of the enclosing fold
        ("address", "i8"),  # of its values for the present block
        ("movable", "?"),  # those need not be in the frame
        ("repeat", "?"),  # an earlier step has the same position
        ("varies", "?"),  # depends on a parameter
        ("linear", "?"),  # the program is linear in all such parameters together
        ("exposed", "?"),  # if it is not finite, neither is the program
        ("exponent", "?"),
        ("decisive", "?"),  # it feeds a primitive that jumps
        ("given", "?"),  # its values are there already
    ],
    align=True,
)


@borrower
def values_of(step: np.record) -> np.ndarray:
    return carray(floats_at(step.address), BLOCK)


@loop
def count_parameters(tape: np.ndarray) -> int:
    count = 0
    for position in range(len(tape)):
        count += tape[position].op == PARAMETER
    return count


@loop
def slot_of(tape: np.ndarray, position: int) -> int:
    """Which entry of the parameters a token reads: its own, or that of the first one tied to it."""
    slot, tie = 0, tape[position].operand
    for earlier in range(position):
        if tape[earlier].op == PARAMETER:
            if tie and tape[earlier].operand == tie:
                break
            slot += 1
    return slot


@helper
def make_plan(tape: np.ndarray) -> np.ndarray:
    # For each token, where its subtree begins and how many steps that unrolls to.
    begins, lengths = np.empty(len(tape), np.int64), np.empty(len(tape), np.int64)
    for position in range(len(tape)):
        token, begin, length, argument = tape[position], position, 1, 0
        for _ in range(token.arity):
            argument, begin = lengths[begin - 1], begins[begin - 1]
            length += argument
        begins[position] = begin
        lengths[position] = length + (token.operand - 1) * argument * (token.op >= SUM_OF)

    plan = np.empty(lengths[-1], STEP)
    plan[0].position, plan[0].turn, plan[0].repeat = len(tape) - 1, 0, False
    free = 1
    for index in range(len(plan)):
        step = plan[index]
        token = tape[step.position]
        turns = token.operand if token.op >= SUM_OF else 1
        step.first, step.arity = free, token.arity + turns - 1
        _decode(step, tape)
        free += step.arity
        position = step.position - 1
        for argument in range(step.arity - 1, -1, -1):
            child, in_body = plan[step.first + argument], token.op >= SUM_OF and argument < turns
            child.position, child.repeat = position, step.repeat or (in_body and argument > 0)
            child.turn = int(token.value) + argument if in_body else step.turn
            if not in_body:
                position = begins[position] - 1
    _mark(plan, tape)
    return plan


@loop
def _decode(step: np.record, tape: np.ndarray) -> None:
    token = tape[step.position]
    step.op, step.operand, step.value = token.op, token.operand, token.value
    step.varies = token.op == PARAMETER
    step.linear = step.exposed = step.exponent = step.decisive = step.given = False
    step.movable = True
    if token.op == PARAMETER:
        step.operand = slot_of(tape, step.position)
    elif token.op == ELEMENT:
        step.op, step.operand = COLUMN, token.operand + step.turn
    elif token.op == INDEX:
        step.op, step.value = CONSTANT, step.turn + 1
    elif token.op == SUM_OF:
        step.op = SUM
    elif token.op == PRODUCT_OF:
        step.op = PRODUCT


@loop
def _mark(plan: np.ndarray, tape: np.ndarray) -> None:
    for index in range(len(plan) - 1, -1, -1):
        step = plan[index]
        for argument in range(step.first, step.first + step.arity):
            step.varies |= plan[argument].varies
            # A primitive finds its later arguments in the rows after its first.
            plan[argument].movable = step.op != CALL or step.arity == 1
        if step.op == POWER:
            plan[step.first + 1].exponent = True
    plan[0].linear = plan[0].exposed = True
    for index in range(len(plan)):
        step = plan[index]
        if step.op == PARAMETER and tape[step.position].operand:
            step.linear = False  # it is tied, and need not be linear in its other places
        for argument in range(step.first, step.first + step.arity):
            plan[argument].exposed = step.exposed and (step.op == SUM or step.op == PRODUCT)
            plan[argument].decisive = step.decisive or (step.op == CALL and step.value != 0)
        if step.linear and (step.op == SUM or step.op == PRODUCT):
            for argument in range(step.first, step.first + step.arity):
                plan[argument].linear = True
                if step.op == PRODUCT and plan[argument].varies:
                    break
