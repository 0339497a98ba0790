"""Fit batches of programs by least squares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from polyfunc.fitting.evaluation import context_of, laid_out, pack
from polyfunc.fitting.lookups import lowered
from polyfunc.fitting.sample import Sample
from polyfunc.kernels import fit as kernels
from polyfunc.language.program import Program, with_parameters
from polyfunc.language.tokens import TOKEN

EXACT_LOSS = kernels.EXACT_LOSS

# Work is counted, not timed, in units of about a nanosecond. This is Python's share of a fit.
_WORK_PER_PROGRAM, _WORK_PER_NODE = 20_000, 3_000


class Fit(NamedTuple):
    """The outcome for one program. The lists follow `start.parameters`.

    Attributes:
        loss: See `Sample.loss`. It is infinite if the program is undefined on some row.
        influences: How much of the weighted target each parameter carries.
        free: False for a parameter that was pinned at a simple value.
    """

    start: Program
    loss: float
    values: list[float]
    influences: list[float]
    free: list[bool]

    @property
    def program(self) -> Program:
        return with_parameters(self.start, iter(self.values))


@dataclass
class Fitter:
    """Runs the fits, and counts their work."""

    work: float = 0.0

    def fit(
        self,
        programs: Sequence[Program],
        sample: Sample,
        steps: int = 200,
        tolerance: float = 1e-15,
        evidence: float = 0.0,
    ) -> list[Fit]:
        """Fit each program from its present parameters. The defaults run to convergence.

        With `evidence`, a number of rows, parameters that fail their Wald tests are pinned. The
        levels of a lookup keep their departures from its population.
        """
        plain, columns = lowered(programs, sample.columns)
        if columns is not sample.columns:
            sample = replace(sample, columns=columns)
        tapes, ends, parameters = pack(plain)
        losses, influences, free = self._run(
            tapes, ends, parameters, sample, (steps, tolerance, float(evidence))
        )
        self.work += _WORK_PER_PROGRAM * len(programs) + _WORK_PER_NODE * len(tapes)

        values, carried, kept = parameters.tolist(), influences.tolist(), free.tolist()
        fits, start = [], 0
        for program, loss in zip(programs, losses.tolist(), strict=True):
            own = slice(start, start + len(program.parameters))
            fits.append(Fit(program, loss, values[own], carried[own], kept[own]))
            start = own.stop
        return fits

    def from_starts(
        self, program: Program, starts: np.ndarray, sample: Sample, steps: int, tolerance: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit one program from each row of parameters. Return the losses and the rows reached."""
        tapes = np.frombuffer(program.code * len(starts), TOKEN)
        ends, parameters = program.size * np.arange(len(starts) + 1), starts.flatten()
        losses, _, _ = self._run(tapes, ends, parameters, sample, (steps, tolerance, 0.0))
        return losses, parameters.reshape(starts.shape)

    def _run(
        self,
        tapes: np.ndarray,
        ends: np.ndarray,
        parameters: np.ndarray,
        sample: Sample,
        limits: tuple[int, float, float],
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        columns = sample.columns
        problem = laid_out(columns), sample.target, sample.unit_weights, context_of(columns)
        losses, influences = np.empty(len(ends) - 1), np.empty_like(parameters)
        free = np.ones(len(parameters), bool)
        self.work += kernels.fit(
            tapes, ends, parameters, problem, *limits, losses, influences, free
        )
        return losses, influences, free
