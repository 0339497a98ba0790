"""How large a table and its numbers may be."""

import numpy as np

MAX_COLUMNS = 5000
# Least squares takes squares and products of these, which must not overflow or vanish.
MIN_MAGNITUDE, MAX_MAGNITUDE = 1e-100, 1e100


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Keep the ones"
            " that may matter, or transpose the table if its rows are the variables."
        )


def check_magnitude(numbers: np.ndarray, what: str) -> None:
    largest = np.abs(numbers).max(initial=0)
    if largest > MAX_MAGNITUDE or 0 < largest < MIN_MAGNITUDE:
        raise ValueError(
            f"The largest magnitude in {what} is {largest:.3g}, and it must lie between"
            f" {MIN_MAGNITUDE:g} and {MAX_MAGNITUDE:g}. Change its unit, or take its logarithm."
        )
