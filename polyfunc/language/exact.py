"""Numbers with a short exact spelling, such as 3/2, 2*pi or 1/sqrt(2*pi)."""

import math
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

_LARGEST_PART = 64
_ROUNDING = 1e-15


class ExactForm(NamedTuple):
    """`ratio * pi**pi_power`, or the square root of that."""

    ratio: Fraction
    pi_power: int = 0
    root: bool = False

    @property
    def value(self) -> float:
        value = self.ratio.numerator * math.pi**self.pi_power / self.ratio.denominator
        return math.sqrt(value) if self.root else value

    @property
    def cost(self) -> float:
        """The description length in nats."""
        digits = 1.1 * math.log(self.ratio.numerator * self.ratio.denominator)
        pi = 1.0 + abs(self.pi_power) if self.pi_power else 0.0
        return digits + 0.4 * (self.ratio.denominator > 1) + pi + 2.5 * self.root


@cache
def _catalogue() -> tuple[np.ndarray, list[ExactForm]]:
    parts = range(1, _LARGEST_PART + 1)
    ratios = [Fraction(p, q) for p in parts for q in parts if p * q <= 160 and math.gcd(p, q) == 1]
    forms = [
        ExactForm(ratio, pi_power)
        for ratio in ratios
        for pi_power in range(-3, 4)
        if pi_power or ratio.denominator % 5  # people write 0.7, not 7/10
    ]
    forms += [
        ExactForm(ratio, pi_power, root=True)
        for ratio in ratios
        for pi_power in (-1, 0, 1)
        if ratio.numerator * ratio.denominator <= 8
    ]
    forms.sort(key=lambda form: form.value)
    return np.array([form.value for form in forms]), forms


def simplest_between(low: float, high: float) -> ExactForm | None:
    """The cheapest form whose value lies in a positive interval."""
    values, forms = _catalogue()
    inside = forms[values.searchsorted(low) : values.searchsorted(high, side="right")]
    return min(inside, key=lambda form: form.cost, default=None)


def exact_form(value: float) -> ExactForm | None:
    """How to spell the magnitude of `value` exactly, if it has a short spelling."""
    magnitude = abs(value)
    if 0 < magnitude <= _LARGEST_PART and (2 * magnitude).is_integer():
        return ExactForm(Fraction(magnitude))
    return simplest_between(magnitude * (1 - _ROUNDING), magnitude * (1 + _ROUNDING))
