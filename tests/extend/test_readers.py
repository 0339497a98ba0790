import pickle

import numpy as np
import pandas as pd
import pytest

from polyfunc import Record, primitive
from polyfunc.extend import SlowPrimitiveWarning, resolve_primitives
from polyfunc.language.types import Type

pytestmark = pytest.mark.filterwarnings("error")


@primitive
def bmi(row: Record) -> float:
    return row.mass / row["body height"] ** 2


@primitive
def swing(v: np.ndarray) -> float:
    v.sort()
    return v[-1] - v[0]


@pytest.mark.parametrize("rows", [5, 70_000], ids=["python", "compiled"])
def test_a_record_is_read_by_name(rows, rng):
    table = pd.DataFrame({"who": "a", "body height": rng.uniform(1, 2, rows), "mass": 70})
    table.loc[:1, "body height"] = [0.0, np.nan]
    expected = (70 / table["body height"] ** 2).replace(np.inf, np.nan)
    np.testing.assert_allclose(bmi.compute(table), expected)
    with pytest.raises(ValueError, match="bmi reads the column 'mass'"):
        bmi.compute(table.drop(columns="mass"))


@pytest.mark.parametrize("rows", [5, 30_000], ids=["python", "compiled"])
def test_a_vector_is_read_and_left_unchanged(rows, rng):
    vectors = rng.normal(size=(rows, 8))
    original = vectors.copy()
    np.testing.assert_allclose(swing.compute(vectors), np.ptp(original, axis=1))
    np.testing.assert_array_equal(vectors, original)


def test_categories_are_read_in_python():
    def is_cod(row: Record) -> bool:
        return row.species == "cod"

    (reader,) = resolve_primitives([is_cod])[1]
    table = pd.DataFrame({"species": ["cod", "eel", None] * 1000} | dict.fromkeys(range(70), 0))
    with pytest.warns(SlowPrimitiveWarning, match="is_cod"):
        assert reader.compute(table)[:3].tolist() == [1, 0, 0]
    assert (reader.reads, reader.output) == ("record", Type.BOOLEAN)
    assert pickle.loads(pickle.dumps(reader)) is reader


def test_a_broken_reader_is_refused():
    def broken(v: np.ndarray) -> float:
        return v.peak()

    with pytest.raises(ValueError, match="AttributeError"):
        primitive(broken)
