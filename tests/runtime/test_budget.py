import pickle
import time

import pytest

from polyfunc.runtime.budget import WORK_PER_EFFORT, Budget


def test_work_spent_in_a_part_is_spent_in_the_whole():
    whole = Budget(effort=2)
    half, apart = whole.part(0.5), whole.apart()
    half.spend(WORK_PER_EFFORT)
    assert half.is_spent
    assert not half.essential().is_spent
    assert whole.rest().effort == 1
    assert apart.left == 1


def test_a_time_limit_holds_on_a_machine_that_counts_from_another_start(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 5000.0)
    monkeypatch.setattr(time, "perf_counter", lambda: 30.0)
    sent = pickle.dumps(Budget(seconds=100, started=10.0).until(0.6))
    monkeypatch.setattr(time, "time", lambda: 5005.0)
    monkeypatch.setattr(time, "perf_counter", lambda: 777.0)
    received = pickle.loads(sent)
    assert received.spent == pytest.approx(0.25)
    assert received.rest().seconds == pytest.approx(35)
    assert received.rest().spent == 0
