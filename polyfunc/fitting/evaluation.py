"""Values and exact derivatives of programs."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, chain

import numpy as np

from polyfunc.fitting.lookups import lowered, lowered_positions
from polyfunc.fitting.timeline import history_of
from polyfunc.kernels import evaluate as kernels
from polyfunc.kernels import predict
from polyfunc.kernels.blocks import block_addresses
from polyfunc.language.program import LOOKUPS, Program
from polyfunc.language.tokens import PARAMETER, TOKEN


def pack(programs: Sequence[Program]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The programs' tapes end to end, where each one ends, and all their parameters."""
    tapes = np.frombuffer(b"".join([program.code for program in programs]), TOKEN)
    ends = np.array([0, *accumulate([program.size for program in programs])])
    parameters = np.fromiter(chain.from_iterable([p.parameters for p in programs]), float)
    return tapes, ends, parameters


def laid_out(columns: np.ndarray) -> np.ndarray:
    """As the kernels need them, since they read a column through its address."""
    return np.ascontiguousarray(columns, float)


def context_of(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return block_addresses(), history_of(columns)


def evaluate_all(programs: Sequence[Program], columns: np.ndarray) -> np.ndarray:
    """One row of values for each program."""
    programs, columns = lowered(programs, columns)
    values = np.empty((len(programs), columns.shape[1]))
    kernels.evaluate(*pack(programs), laid_out(columns), context_of(columns), values)
    return values


def evaluate(program: Program, columns: np.ndarray) -> np.ndarray:
    return evaluate_all([program], columns)[0]


def evaluate_finite(
    program: Program, columns: Mapping[int, np.ndarray], rows: int
) -> np.ndarray | None:
    """The program's values, or None if any input or value is NaN, infinite or huge.

    `columns` holds those that it reads, by index. Columns of floats are not copied, whatever their
    layout. A recurrence or a lookup needs `evaluate`.
    """
    floats = {index: np.require(column, float, "A") for index, column in columns.items()}
    sources = np.zeros((max(floats, default=0) + 1, 2), np.intp)
    for index, column in floats.items():
        sources[index] = column.ctypes.data, column.strides[0] // column.itemsize
    tape, _, parameters = pack([program])
    values = np.empty(rows)
    is_finite = predict.evaluate_finite(tape, parameters, sources, context_of(values), values)
    return values if is_finite else None


def trace(
    program: Program, columns: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each node, in the order of `walk`: its values, and the program's weighted slope on it."""
    if program.uses & LOOKUPS:
        (plain,), columns = lowered([program], columns)
        values, adjoints = trace(plain, columns, weights)
        positions = lowered_positions(program)
        return values[positions], adjoints[positions]
    tape, _, parameters = pack([program])
    values, adjoints = np.empty((2, program.size, columns.shape[1]))
    kernels.trace(
        tape, parameters, laid_out(columns), weights, context_of(columns), values, adjoints
    )
    return values, adjoints


def parameter_positions(program: Program) -> np.ndarray:
    """Where the parameters are in a trace."""
    return np.flatnonzero(np.frombuffer(program.code, TOKEN)["op"] == PARAMETER)


def jacobian(program: Program, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted slopes, a row for each entry of `program.parameters`.

    A tied parameter has one row for each place where it appears; its slope is their sum.
    """
    positions = parameter_positions(program)
    slopes = np.empty((len(positions), len(weights)))
    # A trace holds every node, so take a long table a stretch at a time.
    for start in range(0, len(weights), 8192):
        rows = slice(start, start + 8192)
        _, adjoints = trace(program, columns[:, rows].copy(order="C"), weights[rows])
        slopes[:, rows] = adjoints[positions]
    return slopes
