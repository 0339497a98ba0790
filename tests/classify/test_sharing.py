import pickle
import time

import joblib
import pytest

from polyfunc.classify.sharing import share_out, start_workers
from polyfunc.runtime.budget import WORK_PER_EFFORT, Budget


def overspend(budget):
    left = budget.left
    budget.spend(0.3 * WORK_PER_EFFORT)
    return left


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_share_of_work_does_not_depend_on_what_others_spend(jobs):
    budget = Budget(effort=1)
    with joblib.parallel_config(backend="threading"):
        assert list(share_out([overspend] * 4, budget, jobs)) == pytest.approx([0.25] * 4)
    assert budget.spent == pytest.approx(1.2)


def test_tasks_that_run_together_each_get_their_round_of_time(monkeypatch):
    monkeypatch.setattr(time, "perf_counter", lambda: 0.0)
    budget = Budget(seconds=100, started=0.0)
    with joblib.parallel_config(backend="threading"):
        shares = list(share_out([overspend] * 3, budget, 2))
    assert shares == pytest.approx([budget.left / 2, budget.left / 2, budget.left])


def test_a_time_limit_holds_on_a_machine_that_counts_from_another_start(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 5000.0)
    monkeypatch.setattr(time, "perf_counter", lambda: 30.0)
    sent = pickle.dumps(Budget(seconds=100, started=10.0))
    monkeypatch.setattr(time, "time", lambda: 5005.0)
    monkeypatch.setattr(time, "perf_counter", lambda: 777.0)
    assert pickle.loads(sent).spent == pytest.approx(0.25)


def test_a_short_time_limit_starts_no_process():
    assert start_workers(4, 5, Budget(seconds=2)) == 1
    assert start_workers(8, 5, Budget(effort=1)) == 5
