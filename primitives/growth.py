"""Curves that grow from 0 to 1."""

import math

from polyfunc import primitive


@primitive(constants=("midpoint", "rate"))
def logistic(t: float, midpoint: float, rate: float) -> float:
    """Symmetric growth, fastest at the midpoint."""
    return 1 / (1 + math.exp(-rate * (t - midpoint)))


@primitive(constants=("inflection", "rate"))
def gompertz(t: float, inflection: float, rate: float) -> float:
    """Growth that is fastest at 1/e of its limit, and levels off slowly."""
    return math.exp(-math.exp(-rate * (t - inflection)))


@primitive(constants=("scale", "shape"), domain=lambda t, scale, shape: t >= 0 and scale > 0)
def weibull(t: float, scale: float, shape: float) -> float:
    """The share that has failed, dissolved or crystallised by the time t."""
    return 1 - math.exp(-((t / scale) ** shape))
