from contextlib import ExitStack
from functools import cache

import pytest

from tests.export.databases import OPENERS, Database
from tests.export.exported import python_of


@pytest.fixture(scope="session")
def connect():
    """Opens each database once, when a test first needs it."""
    with ExitStack() as stack:
        yield cache(lambda dialect: Database(dialect, stack.enter_context(OPENERS[dialect]())))


@pytest.fixture(params=OPENERS)
def database(request, connect):
    return connect(request.param)


@pytest.fixture(params=["numpy", *OPENERS])
def export(request, connect):
    """Runs one export of a model on a table."""
    if request.param == "numpy":
        return lambda model, table: python_of(model)(table)
    return connect(request.param).predict
