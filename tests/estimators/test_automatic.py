import numpy as np
import pandas as pd
import pytest

from polyfunc import SymbolicClassifier, SymbolicRegressor, discover
from polyfunc.estimators.automatic import choose_task


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (["a", "b", "c"], "classification"),
        ([True, False], "classification"),
        (pd.Categorical([3, 10, 50]), "classification"),
        ([-1.0, 1.0, 1.0], "classification"),
        ([0, 1, 2] * 20, "classification"),
        ([1, 2, 3], "regression"),
        ([1, 4, 9] * 20, "regression"),
        (list(range(10)) * 20, "regression"),
        ([0.5, 1.7] * 20, "regression"),
        ([3] * 20, "regression"),
    ],
)
def test_the_task_follows_from_the_target(values, task):
    assert choose_task(pd.Series(values)).name == task


def test_it_says_which_task_it_picked_and_can_be_overridden(capsys):
    table = {"high": np.arange(40) // 20, "x": np.arange(40.0)}
    model = discover(table, target="high", effort=0.01)
    assert isinstance(model, SymbolicClassifier)
    assert model.to_text() == '"1" if x > 19.5\nelse "0"'
    assert "classification, since 'high' holds only 2" in capsys.readouterr().err
    assert isinstance(discover(table, "high", "regression", effort=0.01), SymbolicRegressor)


@pytest.mark.parametrize(
    ("options", "message"), [({"target": "z"}, "no column 'z'"), ({"task": "guess"}, "task must")]
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        discover({"x": [1, 2], "y": [2, 3]}, **options)
