import builtins
import sys
from unittest.mock import Mock

import pytest

from polyfunc.estimators import progress
from tests.programs import X


@pytest.fixture(autouse=True)
def without_delay(monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "_REFRESH_SECONDS", 0)


def test_a_terminal_shows_the_best_formula(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    with progress.progress_bar() as watch:
        watch(0.5, Mock(program=X))
    assert f" {X.name} " in capsys.readouterr().err


@pytest.mark.filterwarnings("error")
def test_a_notebook_without_widgets_shows_one_bar_and_clears_it(monkeypatch):
    kernel, ipython = type("ZMQInteractiveShell", (), {}), Mock()
    monkeypatch.setattr(builtins, "get_ipython", kernel, raising=False)
    monkeypatch.setitem(sys.modules, "IPython.display", ipython)
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    with progress.progress_bar() as watch:
        watch(0.2, Mock(program=X))
        watch(0.5, Mock(program=X))
    ipython.display.assert_called_once()
    *bars, last = (call.args[0] for call in ipython.display.return_value.update.call_args_list)
    assert len(bars) == 2
    assert f" {X.name} " in bars[-1]._repr_mimebundle_([], [])["text/html"]
    assert last == {"text/plain": ""}
