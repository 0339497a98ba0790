"""Peaks, edges, waves and the responses of instruments."""

import math

from polyfunc import primitive


@primitive(constants=("centre", "width"))
def gaussian(x: float, centre: float, width: float) -> float:
    """A peak of height 1, whose standard deviation is the width."""
    return math.exp(-(((x - centre) / width) ** 2) / 2)


@primitive(constants=("centre", "width"))
def lorentzian(x: float, centre: float, width: float) -> float:
    """A resonance of height 1, which halves at one width from its centre."""
    return 1 / (1 + ((x - centre) / width) ** 2)


@primitive(constants=("centre", "width"))
def edge(x: float, centre: float, width: float) -> float:
    """A step from 0 to 1, blurred by a Gaussian: the normal distribution function."""
    return (1 + math.erf((x - centre) / (width * 2**0.5))) / 2


@primitive(constants=("start", "period"), domain=lambda t, start, period: period > 0)
def triangle(t: float, start: float, period: float) -> float:
    """A triangle wave between 0 and 1, which is 0 at the start."""
    turns = (t - start) / period
    return 2 * abs(turns - math.floor(turns + 0.5))


@primitive(constants=("low", "high"))
def clipped(x: float, low: float, high: float) -> float:
    """A sensor that follows x only between two limits."""
    return min(max(x, low), high)


@primitive(constants=("low", "high"))
def within(x: float, low: float, high: float) -> bool:
    """Whether x lies in a band."""
    return low < x < high
