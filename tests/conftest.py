from pathlib import Path

import numpy as np
import pytest

from tests.programs import canonicalized, random_rows, raw_programs

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of benchmark tables, which belong to others and are not in the repository."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the benchmark data is not beside this checkout")
    return SHARED_DATA


@pytest.fixture(scope="session")
def rows():
    """Values for the columns that the random programs read."""
    return random_rows(40)


@pytest.fixture(scope="session")
def trees(rows):
    """Random programs that are not in canonical form."""
    return raw_programs(400, rows)


@pytest.fixture(scope="session")
def programs(trees):
    return [canonicalized(tree) for tree in trees]
