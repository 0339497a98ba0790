from pathlib import Path

import numpy as np
import pytest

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
