"""The fitted constants of a program, each once, however often the program repeats it."""

from collections.abc import Sequence

import numpy as np

from polyfunc.fitting.evaluation import jacobian
from polyfunc.language import standard
from polyfunc.language.canonical import is_call
from polyfunc.language.program import (
    LOOKUPS,
    Constant,
    Lookup,
    Parameter,
    Path,
    Program,
    Threshold,
    columns_of,
    lookups_of,
    with_leaves,
    with_parameters,
)


class Constants:
    """Maps between a program and the vector of its distinct parameters.

    That of a lookup is its population's value.

    Attributes:
        nodes: The first occurrence of each.
        slots: For each occurrence, its place in the vector.
    """

    def __init__(self, program: Program) -> None:
        self.program = program
        occurrences = [node for node in program.nodes() if isinstance(node, Parameter | Lookup)]
        keys = [node.tie or -1 - k for k, node in enumerate(occurrences)]
        places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
        self.slots = np.array([places[key] for key in keys], dtype=int)
        self._firsts = [keys.index(key) for key in places]
        self.nodes = [occurrences[first] for first in self._firsts]

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def values(self) -> np.ndarray:
        return self.distinct(self.program.parameters)

    def distinct(self, parameters: tuple[float, ...] | list[float]) -> np.ndarray:
        """The vector, from a value for each occurrence."""
        return np.array(parameters, dtype=float)[self._firsts]

    def at(self, values: np.ndarray) -> Program:
        return with_parameters(self.program, iter(values[self.slots].tolist()))

    def replaced(self, nodes: Sequence[Program]) -> Program:
        """The program, with one of these in the place of each constant."""
        slots = iter(self.slots.tolist())
        return with_leaves(self.program, lambda n: nodes[next(slots)] if n.parameters else n)

    def holding(self, is_held: np.ndarray) -> Program:
        """The program, with the marked constants fixed at their values."""
        marks = iter(is_held[self.slots])

        def hold(leaf: Program) -> Program:
            return Constant(*leaf.parameters) if leaf.parameters and next(marks) else leaf

        return with_leaves(self.program, hold)

    def slopes(self, values: np.ndarray, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The weighted Jacobian, transposed. A slope that is not finite counts as zero."""
        each = jacobian(self.at(values), columns, weights)
        np.nan_to_num(each, copy=False, posinf=0.0, neginf=0.0)
        if len(each) == len(self):
            return each
        return np.array([each[self.slots == place].sum(axis=0) for place in range(len(self))])


def effective_count(program: Program) -> int:
    """How many constants it has. Values that are pooled across levels count only in part."""
    lookups = lookups_of(program) if program.uses & LOOKUPS else ()
    return len(Constants(program)) + round(sum(node.freedom for node in lookups))


def cut_paths(program: Program) -> list[Path]:
    """Where the thresholds are, and the parameters that serve only as one. Neither has a slope."""

    def is_compared(path: Path) -> bool:
        parent = program.at(path[:-1])
        is_comparison = is_call(parent, standard.less) or is_call(parent, standard.greater)
        return is_comparison and bool(columns_of(parent))

    return [
        path
        for path, node in program.walk()
        if isinstance(node, Threshold)
        or (isinstance(node, Parameter) and not node.tie and is_compared(path))
    ]


def name_prefix(program: Program) -> str:
    """As many c's as keep the names of constants apart from those of the columns."""
    taken, prefix = [column.name for column in columns_of(program)], "c"
    while any(name.removeprefix(prefix).isdigit() for name in taken if name.startswith(prefix)):
        prefix += "c"
    return prefix


def constant_names(program: Program) -> list[tuple[str, Parameter | Lookup | Threshold]]:
    """Each occurrence of a constant, in reading order, with the name that the user gave it.

    The rest are numbered after the `name_prefix`: c1, c2, ...
    """
    prefix = name_prefix(program)
    fitted = [node for node in program.nodes() if isinstance(node, Parameter | Lookup | Threshold)]
    keys = [getattr(node, "tie", 0) or -1 - place for place, node in enumerate(fitted)]
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys), 1)}
    return [
        (getattr(node, "name", None) or f"{prefix}{numbers[key]}", node)
        for key, node in zip(keys, fitted, strict=True)
    ]
