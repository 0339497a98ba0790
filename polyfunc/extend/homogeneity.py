"""The unit rule that follows from a function's symmetries.

A change of units rescales the arguments. Units suit a function exactly when every such change
only rescales its result, and that tells the result's unit.
"""

import math
from typing import Any

import numpy as np
from scipy.linalg import qr

from polyfunc.language.primitive import Primitive
from polyfunc.language.symmetry import scalings


def homogeneous_unit(primitive: Primitive, *units: Any) -> Any:
    """The pint unit of the result. Raises ValueError if the arguments' units do not suit it."""
    found, pure = scalings(primitive), units[0] / units[0]
    powers = np.array([scaling.powers for scaling in found], float).reshape(-1, len(units))
    outcomes = np.column_stack([powers, [scaling.degree for scaling in found]])
    # The units of these arguments are free, and fix those of the others and of the result.
    free = qr(powers, pivoting=True)[2][: np.linalg.matrix_rank(powers)] if found else []
    exponents = np.linalg.lstsq(powers[:, free], outcomes)[0].round(6)
    *required, result = (
        math.prod([units[k] ** e for k, e in zip(free, column, strict=True) if e], start=pure)
        for column in exponents.T.tolist()
    )
    if required != list(units):
        raise ValueError(f"{primitive.name} cannot take the units {', '.join(map(str, units))}.")
    return result
