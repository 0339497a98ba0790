"""Why a program is undefined on a row."""

import numpy as np

from polyfunc.explain.text import to_text
from polyfunc.fitting.evaluation import trace
from polyfunc.language.loops import Fold
from polyfunc.language.program import Call, Column, Power, Program


def undefined_because(program: Program, columns: np.ndarray, row: int) -> str:
    """Name the first step that fails on this row of inputs."""
    values = trace(program, columns[:, row : row + 1].copy(), np.ones(1))[0][:, 0]
    position = int(np.isfinite(values).argmin())
    node, last = list(program.nodes())[position], values[position - 1]
    if isinstance(node, Column | Fold) and np.isnan(columns[:, row]).any():
        return f"{to_text(node)} needs earlier values, which the table does not have"
    if isinstance(node, Fold):
        return f"{to_text(node)} is undefined for one of its elements"
    if isinstance(node, Power):
        base = values[position - 1 - node.exponent.size]
        if base == 0:
            return f"it divides by {to_text(node.base)}, which is 0"
        if base < 0 and not last.is_integer():
            return (
                f"{to_text(node)} needs {to_text(node.base)} not to be negative, but it is {base:g}"
            )
    if isinstance(node, Call) and node.primitive.domain:
        needs = f"{to_text(node.args[-1])} to be {node.primitive.domain}"
        return f"{to_text(node)} needs {needs}, but it is {last:g}"
    if isinstance(node, Call) and not node.primitive.built_in:
        return f"{to_text(node)} is undefined"
    return f"{to_text(node)} is too large for floating point"
