"""Parts of the search can be switched off by name."""

import logging

import pytest

from polyfunc import SymbolicRegressor
from polyfunc.settings import overridden


@pytest.fixture
def table(rng):
    X = rng.uniform(1, 5, (50, 2))
    return X, 2 * X[:, 0] ** 1.3 / X[:, 1] ** 0.4


def test_a_move_that_is_off_derives_nothing(table):
    def moves():
        graph = SymbolicRegressor(effort=0.05).fit(*table).derivation_
        return {move for *_, move in graph.edges(data="move")}

    assert "power law" in moves()
    with overridden("off.moves", frozenset({"power law"})):
        assert "power law" not in moves()


def test_a_kind_of_plan_that_is_off_is_never_made(table, caplog):
    caplog.set_level(logging.INFO, "polyfunc")
    with overridden("off.plans", frozenset({"glance", "fresh", "waves", "remainder"})):
        SymbolicRegressor(effort=0.05).fit(*table)
    assert caplog.messages[0].startswith("Refining")
    assert "A fresh search" not in caplog.text
