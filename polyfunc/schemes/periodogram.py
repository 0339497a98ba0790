"""Find waves in residuals that look like noise to every program in the bank.

A wave that turns many times correlates with nothing but itself, so its phase has to be scanned for:
any multiple of one monomial, or a sum of up to three monomials with coefficients of 1 or -1.
"""

import math
from collections.abc import Iterator
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

import numpy as np
lazy from scipy import fft

from polyfunc.fitting.evaluation import evaluate, evaluate_all
from polyfunc.fitting.robust import damped
from polyfunc.language import standard
from polyfunc.language.canonical import add, call, multiply, negate
from polyfunc.language.program import Parameter, Program
from polyfunc.schemes.monomials import is_polynomial, monomials
from polyfunc.schemes.scheme import Inputs
from polyfunc.settings import settings

_WORK_PER_BIN, _WORK_PER_PRODUCT = 5.0, 0.25


class Wave(NamedTuple):
    """`cos(angle)`, times the `envelope` if it has one.

    Attributes:
        surprise: The nats by which it beats the best that chance would give in its scan.
        rows: Those on which it was seen. Its frequency may be too rough for the others.
    """

    surprise: float
    angle: Program
    rows: np.ndarray
    envelope: tuple[Program, ...] = ()

    @property
    def program(self) -> Program:
        return multiply(*self.envelope, call(standard.cos, self.angle))


class Periodogram:
    """Scans over one table, which count their work."""

    def __init__(self, inputs: Inputs, columns: np.ndarray) -> None:
        self._columns, self.work = columns, 0.0
        numbers, most = inputs.numbers, settings.waves.monomials
        simple = list(islice(monomials(numbers), 4 * most))
        simple.sort(key=lambda monomial: monomial.cost + 2 * (not is_polynomial(monomial)))
        values = evaluate_all(simple, columns)
        kept = np.flatnonzero(np.isfinite(values).all(axis=1) & (np.ptp(values, axis=1) > 0))[:most]
        self._monomials, self._values = [simple[index] for index in kept], values[kept]
        # An amplitude that changes sign would cancel its wave.
        signs = np.sign(columns[[column.index for column in numbers]])
        self._signs = np.vstack([np.ones(columns.shape[1]), signs[np.ptp(signs, axis=1) == 2]])

    def waves(self, residuals: np.ndarray) -> list[Wave]:
        """Those that chance does not explain, the clearest first."""
        bounded = residuals * damped(residuals)
        signals = self._signs * (bounded - bounded.mean())
        found = [*self._frequencies(signals), *self._sums(signals)]
        # In a product of two waves, each shows in the residuals' size, at twice its frequency.
        sizes = np.abs(bounded) - np.abs(bounded).mean()
        for beat in _clearest(self._frequencies(sizes[None]), 1):
            envelope = call(standard.cos, multiply(Parameter(0.5), beat.angle))
            within = self._frequencies(signals[:1] * evaluate(envelope, self._columns))
            found += [wave._replace(envelope=(envelope,)) for wave in within]
        return _clearest(found, settings.waves.kept)

    def _frequencies(self, signals: np.ndarray) -> Iterator[Wave]:
        """Each monomial's strongest frequency, by a fast transform of its binned rows."""
        bins = settings.waves.bins
        chance = math.log1p(len(signals) * len(self._values) * bins)
        for monomial, values in zip(self._monomials, self._values, strict=True):
            order = np.abs(values).argsort()
            for share in settings.waves.shares:
                rows = order[: int(share * len(order))]
                steps = np.diff(np.unique(values[rows]))
                if len(steps) < 2 * chance:
                    continue
                # On even rows, a bin for each leaves out the aliases.
                step = max(steps.min(), steps.sum() / (bins - 1))
                low = values[rows].min()
                places = np.rint((values[rows] - low) / step).astype(np.intp)
                length = fft.next_fast_len(2 * int(places.max()) + 2, real=True)
                grid = np.array([np.bincount(places, each, length) for each in signals[:, rows]])
                spectra = fft.rfft(grid.astype(np.float32))[:, 3:]
                self.work += _WORK_PER_BIN * grid.size + settings.work.spectrum
                power = np.abs(spectra) ** 2 / (signals[:, rows] ** 2).sum(axis=1, keepdims=True)
                peak = np.unravel_index(power.argmax(), power.shape)
                if power[peak] > chance + settings.waves.surprise:
                    frequency = math.tau * (peak[1] + 3) / (length * step)
                    phase = Parameter(float(np.angle(spectra[peak]) - frequency * low))
                    angle = add(multiply(Parameter(float(frequency)), monomial), phase)
                    yield Wave(float(power[peak]) - chance, angle, rows)

    def _sums(self, signals: np.ndarray) -> Iterator[Wave]:
        """A sum's turn is the product of its terms' turns, so one matrix product tries them all."""
        count = min(len(self._monomials), settings.waves.summed)
        rows = np.arange(signals.shape[1])[:: 1 + signals.shape[1] // settings.waves.rows]
        terms = [*self._monomials[:count], *map(negate, self._monomials[:count]), add()]
        turns = np.exp(1j * self._values[:count, rows]).astype(np.complex64)
        turns = np.vstack([turns, turns.conj(), np.ones_like(turns[:1])])
        firsts, seconds = np.nonzero(np.arange(count)[:, None] <= np.arange(2 * count) % count)
        pairs = turns[firsts] * turns[seconds]
        chance = math.log1p(len(signals) * len(pairs) * len(turns))
        for signal in signals[:, rows] if len(pairs) else ():
            unit = (signal / np.linalg.norm(signal)).astype(np.float32)
            sums = pairs @ (turns * unit).T
            self.work += _WORK_PER_PRODUCT * sums.size * len(rows)
            pair, third = np.unravel_index(np.abs(sums).argmax(), sums.shape)
            if (power := float(abs(sums[pair, third])) ** 2) > chance + settings.waves.surprise:
                phase = Parameter(-float(np.angle(sums[pair, third])))
                angle = add(terms[firsts[pair]], terms[seconds[pair]], terms[third], phase)
                scale = signals.shape[1] / len(rows)
                yield Wave(scale * power - chance, angle, np.arange(signals.shape[1]))


def _clearest(waves: Iterator[Wave] | list[Wave], count: int) -> list[Wave]:
    return sorted(waves, key=attrgetter("surprise"), reverse=True)[:count]
