import errno
import os
import subprocess
import sys
import time

import numpy as np
import pytest

import polyfunc
from polyfunc import SymbolicRegressor
from polyfunc.storage import document

TABLE = """
import numpy as np
rng = np.random.default_rng(0)
X = rng.uniform(1, 3, (200, 3))
y = np.sin(3 * X[:, 0]) * X[:, 1] / X[:, 2] + rng.normal(0, 0.02, 200)
"""
exec(TABLE, names := {})
X, y = names["X"], names["y"]


def test_a_killed_run_resumes_no_worse(tmp_path):
    path = tmp_path / "run.json"
    fit = f"polyfunc.SymbolicRegressor(effort=99, checkpoint={str(path)!r}).fit(X, y)"
    script = f"{TABLE}\nimport polyfunc\n{fit}"
    with subprocess.Popen([sys.executable, "-c", script]) as run:
        try:
            while run.poll() is None and not (
                path.exists() and document.read(path)["programs"][0][-1]["loss"] < 0.01
            ):
                time.sleep(0.02)
        finally:
            run.kill()
    saved = document.read(path)["programs"][0][-1]["loss"]
    model = SymbolicRegressor(effort=1e-6, checkpoint=path).fit(X, y)
    assert model.front_.rmse.min() <= 1.001 * np.sqrt(saved * np.mean(y**2))
    assert model.score(X, y) > SymbolicRegressor(effort=1e-6).fit(X, y).score(X, y)
    assert document.read(path)["runs"] == 2


def test_other_data_and_other_files_are_refused(tmp_path):
    path, other = tmp_path / "run.json", tmp_path / "notes.txt"
    model = SymbolicRegressor(effort=0.01, checkpoint=path).fit(X, y)
    kept, text = path.read_text(), model.to_text()
    with pytest.raises(ValueError, match="comes from other data"):
        model.fit(X, y + 1)
    assert (path.read_text(), model.to_text()) == (kept, text)
    for write in (lambda: other.write_text("notes"), lambda: model.save(other)):
        write()
        before = other.read_text()
        with pytest.raises(ValueError, match=r"not a (polyfunc file|checkpoint)"):
            SymbolicRegressor(checkpoint=other).fit(X, y)
        assert other.read_text() == before


def test_a_saved_model_can_be_warm_started(tmp_path):
    first = SymbolicRegressor(effort=0.2).fit(X, y)
    first.save(tmp_path / "model.json")
    again = polyfunc.load(tmp_path / "model.json").set_params(warm_start=True, effort=1e-6)
    assert again.fit(X[::-1], y[::-1]).score(X, y) >= first.score(X, y) - 1e-4
    with pytest.raises(ValueError, match="other data"):
        again.fit(X[1:], y[1:])


def refuse_to_replace(monkeypatch, path, refusals):
    """Make the next attempts to replace the file end in these errors."""
    replace, codes = os.replace, iter(refusals)

    def refusing(source, target):
        if target == path and (code := next(codes, None)):
            raise OSError(code, os.strerror(code))
        replace(source, target)

    monkeypatch.setattr(os, "replace", refusing)


@pytest.mark.filterwarnings("error")
def test_a_file_that_is_busy_for_a_moment_is_still_written(tmp_path, monkeypatch):
    refuse_to_replace(monkeypatch, path := tmp_path / "run.json", [errno.EACCES] * 3)
    document.write(path, {"kind": "test"})
    assert document.read(path) == {"kind": "test"}


@pytest.mark.parametrize("refusals", [[errno.EACCES] * 8, [errno.ENOSPC]], ids=["busy", "full"])
def test_a_fit_outlasts_a_checkpoint_that_cannot_be_written(tmp_path, monkeypatch, refusals):
    refuse_to_replace(monkeypatch, path := tmp_path / "run.json", refusals)
    with pytest.warns(UserWarning, match="Could not update the checkpoint"):
        model = SymbolicRegressor(effort=0.01, checkpoint=path).fit(X, y)
    assert model.to_text() == SymbolicRegressor(effort=0.01).fit(X, y).to_text()
    assert document.read(path)["programs"]
    assert list(tmp_path.iterdir()) == [path]


def test_a_missing_folder_is_refused_before_the_search(tmp_path):
    with pytest.raises(FileNotFoundError, match="there is no folder"):
        SymbolicRegressor(checkpoint=tmp_path / "absent" / "run.json").fit(X, y)
