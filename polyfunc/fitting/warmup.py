"""Load the kernels, or compile them and say so."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numba.core import event

from polyfunc.fitting.evaluation import evaluate_finite, trace
from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.fitting.screen import Bank, Screen
from polyfunc.fitting.subsets import Subsets
from polyfunc.language.program import Column


class _Notice(event.Listener):
    shown = False

    def on_start(self, _: Any) -> None:
        if not self.shown:
            self.shown = True
            print(
                "polyfunc: compiling its kernels, which takes about half a minute, once",
                file=sys.stderr,
            )

    def on_end(self, _: Any) -> None:
        pass


_loaded = False


@contextmanager
def compiling() -> Iterator[_Notice]:
    """Say so, if what runs inside must be compiled."""
    with event.install_listener("numba:run_pass", notice := _Notice()):
        yield notice


def warm_up() -> bool:
    """Call each kernel once. Return whether that took compiling."""
    global _loaded
    if _loaded:
        return False
    column, row = Column(0, "x"), np.ones((1, 1))
    with compiling() as notice:
        bank = Bank.of([column], row)
        Screen(bank, bank, bank, 0.0).leads(row, row[:0], row[0], keep=1)
        Fitter().fit([column], Sample(row, row[0], row[0]))
        subsets = Subsets(row, row[0], row[0])
        subsets.score(subsets.beam(1, 1)[0])
        trace(column, row, row[0])
        evaluate_finite(column, {0: row[0]}, 1)
    _loaded = True
    return notice.shown
