"""Several targets, searches and classes, in one process and on a cluster."""

import threading
import time

import joblib
import numpy as np
import pandas as pd
import pytest

import polyfunc
from polyfunc import SymbolicClassifier, SymbolicRegressor, permutation_test

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(1, 4, (80, 2)), columns=["a", "b"])
Y = pd.DataFrame({"area": X.a * X.b, "ratio": X.a / X.b})


def test_each_target_gets_its_formula():
    model = SymbolicRegressor().fit(X, Y)
    assert model.to_text() == "area = a*b\nratio = a/b"
    np.testing.assert_allclose(model.predict(X), Y)
    assert model.score(X, Y[["ratio", "area"]]) == pytest.approx(1)
    with pytest.raises(AttributeError, match=r"several targets.*models_\['area'\]"):
        _ = model.front_
    assert model.fit(X, Y.area).to_text() == "a*b"


def test_a_cluster_that_loses_a_worker_gives_the_local_results():
    distributed = pytest.importorskip("distributed")

    @polyfunc.primitive
    def ripple(x: float) -> float:
        return x % 1

    y = X.b * (X.a % 1) + RNG.normal(0, 0.05, 80)
    grades = pd.qcut(y, 3, labels=["low", "middle", "high"])

    def results(n_jobs):
        model = SymbolicRegressor(primitives=[ripple], effort=0.04, n_jobs=n_jobs)
        errors = permutation_test(model, X, y, 6, effort=0.02, n_jobs=n_jobs).null_errors
        targets = model.fit(X, Y.assign(ratio=y)).to_text()
        front = model.set_params(n_searches=3).fit(X, y).front_.to_dict()
        rule = SymbolicClassifier(effort=0.2, n_jobs=n_jobs).fit(X, grades)
        return errors.tolist(), targets, front, rule.summary(), rule.predict_proba(X).tolist()

    local = results(1)
    assert "ripple(a)" in local[1]
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        victim = next(iter(cluster.workers.values()))
        killed = threading.Event()

        def kill_a_busy_worker():
            for _ in range(600):
                if client.processing().get(victim.worker_address):
                    victim.process.process._process.kill()
                    return killed.set()
                time.sleep(0.05)
            return None

        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        with joblib.parallel_config(backend="dask"):
            remote = results(2)
        killer.join()
    assert killed.is_set()
    assert remote == local
