"""One search on several processes."""

import math
import time

import numpy as np
import pytest

import polyfunc
from polyfunc import SymbolicRegressor
from polyfunc.runtime import budget, executor
from polyfunc.search import strategy
from polyfunc.search.jobs import Job, advance


def softened(x: float, k: float) -> float:
    return x / math.sqrt(k * k + x * x)


@pytest.fixture
def sent(monkeypatch):
    """The jobs that workers took. Searches are short, and wait for their workers to start."""
    jobs = []

    def advance_when_idle(waiting, pool):
        while pool and not pool.idle and not any(job.is_sent for job in waiting):
            time.sleep(0.01)
        advance(waiting, pool)
        jobs.extend(job for job in waiting if job.is_sent)

    monkeypatch.setattr(strategy, "advance", advance_when_idle)
    monkeypatch.setattr(executor, "cpu_count", lambda: 2)
    monkeypatch.setattr(budget.Budget, "lanes", lambda self, jobs: 2)
    return jobs


@pytest.fixture
def table(rng):
    X = rng.uniform(1, 5, (150, 3))
    return X, np.sin(X[:, 0] * X[:, 1]) + X[:, 2] + rng.normal(0, 0.7, 150)


@pytest.mark.parametrize("has_primitive", [False, True])
def test_workers_do_not_change_the_front(has_primitive, sent, table):
    options = {"effort": 0.35, "primitives": [polyfunc.primitive(softened)] * has_primitive}
    alone = SymbolicRegressor(**options).fit(*table)
    assert not sent
    shared = SymbolicRegressor(n_jobs=2, **options).fit(*table)
    assert sent
    assert shared.front_.equals(alone.front_)
    assert np.array_equal(shared.predict(table[0]), alone.predict(table[0]))


def test_ctrl_c_recalls_the_workers_and_leaves_no_file(sent, table, monkeypatch, tmp_path):
    real_step = Job.step

    def step(self):
        if sent:
            raise KeyboardInterrupt
        real_step(self)

    monkeypatch.setattr(Job, "step", step)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.warns(UserWarning, match="Interrupted"):
        model = SymbolicRegressor(effort=100, n_jobs=2).fit(*table)
    assert all(job.outcome.done() for job in sent)
    assert model.score(*table) > 0.4
    assert not list(tmp_path.glob("polyfunc-*"))
