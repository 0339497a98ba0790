"""How a search ends: with the law, out of budget, or by Ctrl-C. The clock is a fake one."""

from types import SimpleNamespace

import numpy as np
import pytest

from polyfunc import SymbolicRegressor
from polyfunc.estimators import progress
from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.warmup import warm_up
from polyfunc.runtime import budget
from polyfunc.runtime.budget import WORK_PER_EFFORT, Budget


@pytest.fixture(scope="module")
def hard():
    """A table with a clear trend and no law, on which a search goes on until it is stopped."""
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 5, (100, 3))
    return X, 3 * X[:, 0] + rng.normal(0, 1.5, 100)


@pytest.fixture
def clock(monkeypatch):
    """A clock that moves by `tick` for each program fitted, and raises Ctrl-C at `alarm`."""
    warm_up()
    clock = SimpleNamespace(now=0.0, tick=0.001, alarm=np.inf)
    real_fit = Fitter.fit

    def fit(self, programs, *args, **options):
        clock.now += clock.tick * len(programs)
        if clock.now > clock.alarm:
            clock.alarm = np.inf
            raise KeyboardInterrupt
        return real_fit(self, programs, *args, **options)

    monkeypatch.setattr(Fitter, "fit", fit)
    for module in (budget, progress):
        monkeypatch.setattr(module, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    return clock


def test_effort_ignores_the_clock(clock):
    counted = Budget(effort=2)
    clock.now = 1e6
    assert counted.share_spent(WORK_PER_EFFORT) == 0.5
    assert not counted.is_overdue()


@pytest.mark.parametrize("limit", [0.5, 2.0])
def test_a_time_limit_replaces_effort_and_is_kept(limit, clock, hard):
    model = SymbolicRegressor(time_limit=limit, effort=1e-9).fit(*hard)
    assert 0.9 * limit < clock.now < 1.1 * limit + 0.5
    assert "x0" in model.to_text()


def test_the_search_ends_once_it_has_the_law(clock, hard):
    X, _ = hard
    assert SymbolicRegressor(time_limit=60).fit(X, X[:, 0] / X[:, 1]).to_text() == "x0/x1"
    assert clock.now < 2


def test_a_long_table_is_searched_on_a_sample(monkeypatch, rng):
    real_fit, long_fits = Fitter.fit, []

    def fit(self, programs, sample, *args, **options):
        long_fits.extend(programs if len(sample) > 10_000 else [])
        return real_fit(self, programs, sample, *args, **options)

    monkeypatch.setattr(Fitter, "fit", fit)
    X = rng.uniform(1, 5, (450_000, 2))
    model = SymbolicRegressor(effort=0.1).fit(X, 2.7 * X[:, 0] / X[:, 1] + rng.normal(size=len(X)))
    assert model.to_text().endswith("*x0/x1")
    assert model.estimate_.rows == len(X)
    assert len(long_fits) < 30


def test_ctrl_c_keeps_the_best_so_far(clock, hard):
    clock.alarm = 0.6
    with pytest.warns(UserWarning, match="Interrupted"):
        model = SymbolicRegressor(effort=100).fit(*hard)
    assert clock.now < 1.2
    assert model.score(*hard) > 0.7


@pytest.mark.parametrize(
    ("is_terminal", "limit", "is_shown"), [(True, 6, True), (False, 6, False), (True, 1, False)]
)
def test_progress_shows_on_long_runs_in_a_terminal(
    is_terminal, limit, is_shown, clock, hard, capsys, monkeypatch
):
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    clock.tick = 0.003
    SymbolicRegressor(time_limit=limit).fit(*hard)
    out, err = capsys.readouterr()
    assert not out
    assert ("x0" in err) if is_shown else not err
