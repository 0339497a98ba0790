"""Move a formula's origin to its data, as `w*t + p` to `w*(t - t0) + p`.

Far from zero, as in Unix seconds, a slope and its intercept must otherwise move together through
a valley too narrow to follow.
"""

from typing import NamedTuple

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.language.program import (
    MINUS_ONE,
    Constant,
    Parameter,
    Path,
    Product,
    Program,
    Sum,
    columns_of,
    with_node,
)
from polyfunc.stats.constants import Constants


class Intercept(NamedTuple):
    """A term that is one untied constant, which is at `place` among the distinct ones."""

    place: int
    sign: float


def intercept_of(total: Program, constants: Constants) -> Intercept | None:
    """The intercept of a sum in the program, if it has one."""
    places = {id(node): place for place, node in enumerate(constants.nodes) if not node.tie}
    for term in total.args if isinstance(total, Sum) else ():
        is_negated = isinstance(term, Product) and term.args[:-1] == (MINUS_ONE,)
        if isinstance(node := term.args[-1] if is_negated else term, Parameter) and not node.tie:
            return Intercept(places[id(node)], -1.0 if is_negated else 1.0)
    return None


class Centering:
    """The same family of curves, in which only the intercepts have other values.

    Attributes:
        centered: The constants of the centered program, at values that give the same curve.
    """

    def __init__(self, constants: Constants, columns: np.ndarray) -> None:
        self._original, self._row = constants, columns[:, :1]
        self._moved: list[tuple[Path, Intercept]] = []
        program = constants.program
        for path, total in constants.program.walk():
            if intercept := intercept_of(total, constants):
                for index, term in enumerate(total.args):
                    if centered := _centered(term, columns):
                        program = with_node(program, (*path, index), centered)
                        self._moved.append(((*path, index), intercept))
        self.centered = Constants(program)
        values = constants.values + self._shifts(constants.values)
        self.centered = Constants(self.centered.at(values))

    def restored(self, values: np.ndarray) -> np.ndarray:
        """The original program's values, from those of the centered one."""
        return values - self._shifts(values)

    def _shifts(self, values: np.ndarray) -> np.ndarray:
        programs, shifts = (self._original.at(values), self.centered.at(values)), 0 * values
        for path, (place, sign) in self._moved:
            before, after = (evaluate(program.at(path), self._row)[0] for program in programs)
            shifts[place] += sign * (before - after)
        return np.nan_to_num(shifts, posinf=0.0, neginf=0.0)


def _centered(term: Program, columns: np.ndarray) -> Program | None:
    """A fitted slope times data, with the data measured from its value nearest to zero."""
    if not isinstance(term, Product):
        return None
    data = tuple(factor for factor in term.args if columns_of(factor))
    if not data or not term.parameters or any(factor.parameters for factor in data):
        return None
    regressor = data[0] if len(data) == 1 else Product(data)
    values = np.nan_to_num(evaluate(regressor, columns))
    origin = Constant(-values[np.abs(values).argmin()])
    slope = (factor for factor in term.args if not columns_of(factor))
    return Product((*slope, Sum((regressor, origin))))
