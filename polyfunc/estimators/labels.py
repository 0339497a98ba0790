"""Check class labels, class weights and error costs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from polyfunc.data.training import name_of, target_column
from polyfunc.data.values import numbers_of

MOST_CLASSES = 50


def encode_labels(y: Any, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's index among them."""
    values, what = target_column(y, rows), f"the target {name_of(y)!r}"
    codes, distinct = pd.factorize(values.to_numpy(), sort=True)
    if distinct.dtype.kind in "fc":
        numbers = numbers_of(values, what)
        # A few grades such as 0.5 and 1.5 are labels; a measurement is not.
        if (numbers % 1).any() and 5 * len(distinct) > rows:
            raise ValueError(
                f"Unknown label type: {what} is continuous, with {len(distinct)} values in"
                f" {rows} rows. Use SymbolicRegressor, or group the values into classes."
            )
    if len(distinct) > MOST_CLASSES:
        raise ValueError(
            f"There are {len(distinct)} classes in {what}, and the limit is {MOST_CLASSES}."
            " If it is a measurement, use SymbolicRegressor."
        )
    return distinct, codes


def cost_matrix(
    classes: np.ndarray, counts: np.ndarray, class_weight: Any, costs: Any
) -> np.ndarray:
    """The cost of each answer (column) for each true class (row), times that class's weight."""
    places = {label: place for place, label in enumerate(classes.tolist())}

    def place_of(label: Any, parameter: str) -> int:
        if label not in places:
            raise ValueError(f"{parameter} names {label!r}, but the classes are {list(places)}.")
        return places[label]

    matrix, weights = 1 - np.eye(len(classes)), np.ones(len(classes))
    if isinstance(costs, Mapping):
        for pair, cost in costs.items():
            if not isinstance(pair, tuple) or len(pair) != 2:
                raise ValueError(f"The keys of costs are (true, predicted) pairs, not {pair!r}.")
            matrix[place_of(pair[0], "costs"), place_of(pair[1], "costs")] = cost
    elif costs is not None:
        matrix = np.array(costs, dtype=float)
        if matrix.shape != (len(classes),) * 2:
            raise ValueError(f"costs needs a row and a column for each of {list(places)}.")
    if matrix.diagonal().any():
        raise ValueError("In costs, a right answer must cost 0.")
    if class_weight == "balanced":
        weights = counts.mean() / np.where(counts > 0, counts, counts.mean())
    elif class_weight is not None:
        for label, weight in class_weight.items():
            weights[place_of(label, "class_weight")] = weight
    for parameter, values in (("costs", matrix), ("class_weight", weights)):
        if not (np.isfinite(values) & (values >= 0)).all():
            raise ValueError(f"Every entry of {parameter} must be finite and not negative.")
    return weights[:, None] * matrix
