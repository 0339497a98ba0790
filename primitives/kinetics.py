"""Binding, enzyme kinetics and drug concentrations."""

import math

from polyfunc import primitive


@primitive(constants="k")
def saturation(x: float, k: float) -> float:
    """Michaelis-Menten or Langmuir: rises to 1, and is half way at k."""
    return x / (k + x)


@primitive(constants=("k", "n"), domain=lambda x, k, n: x >= 0 and k > 0)
def hill(x: float, k: float, n: float) -> float:
    """Cooperative binding: rises to 1, is half way at k, and is steeper for a larger n."""
    return x**n / (k**n + x**n)


@primitive(constants=("k", "ki"))
def haldane(x: float, k: float, ki: float) -> float:
    """Substrate inhibition: saturates around k, and falls again beyond ki."""
    return x / (k + x + x * x / ki)


@primitive(constants=("ka", "ke"))
def bateman(t: float, ka: float, ke: float) -> float:
    """The share of a dose in the blood, absorbed at the rate ka and eliminated at ke."""
    return ka * (math.exp(-ke * t) - math.exp(-ka * t)) / (ka - ke)
