"""Estimate a series' rate of change, as the target of a differential equation."""

import math

import numpy as np
lazy from scipy.interpolate import BSpline, make_lsq_spline

FEWEST_ROWS = 8
_MOST_PIECES = 4000


def rates_of_change(times: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The slope at each time, and a guess at its error. Both are NaN at the very ends.

    The slopes are those of a least-squares spline whose number of pieces is chosen by BIC, so a
    clean series is followed closely and a noisy one is smoothed. The error joins how much they
    differ from a finer spline's with the slopes that the same spline finds in shuffled residuals.
    """
    rows = len(times)
    degree = 3 if rows < 30 else 7
    most = min(max(int(0.6 * rows) - degree, 1), _MOST_PIECES)
    counts = np.unique(np.geomspace(1, most, 40).astype(int))
    splines = [_spline(times, values, degree, count) for count in counts]

    def criterion(spline: BSpline) -> float:
        errors = spline(times) - values
        floor = (1e-15 * np.abs(values).max()) ** 2 + 1e-300
        return rows * math.log(np.mean(errors**2) + floor) + len(spline.c) * math.log(rows)

    best = min(range(len(splines)), key=lambda index: criterion(splines[index]))
    rival = splines[best + 1 if best + 1 < len(splines) else best - 1]
    slopes = splines[best](times, nu=1)
    noise = np.random.default_rng(0).permutation(values - splines[best](times))
    echo = _spline(times, noise, degree, counts[best])(times, nu=1)
    errors = np.hypot(slopes - rival(times, nu=1), echo)
    # A spline is held from one side only in its first and last few pieces.
    edge = int(np.clip(degree * rows // counts[best], 1, max(rows // 20, 1)))
    for series in (slopes, errors):
        series[:edge] = series[-edge:] = math.nan
    return slopes, errors


def _spline(times: np.ndarray, values: np.ndarray, degree: int, pieces: int) -> BSpline:
    margin = min(degree // 2, len(times) // 4)
    places = np.linspace(margin, len(times) - 1 - margin, pieces + 1)[1:-1]
    inner = np.interp(places, np.arange(len(times)), times)
    knots = np.r_[[times[0]] * (degree + 1), inner, [times[-1]] * (degree + 1)]
    return make_lsq_spline(times, values, knots, degree)
