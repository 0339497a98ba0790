"""A stand-in for `math` whose functions vectorise.

numba calls the C library one value at a time. These versions are polynomials and bit operations
with no call and no loop, so LLVM runs them in vector lanes. They are accurate to a few units in
the last place, and give NaN outside their domains.
"""

import math
from typing import Any

from polyfunc.kernels.jit import HAS_FMA, bits_of, fma, from_bits, inline

sqrt, copysign, pi = math.sqrt, math.copysign, math.pi

# Adding this rounds to a whole number and leaves that number in the low bits.
_ROUNDER = 1.5 * 2.0**52
_ROUNDER_BITS = 0x4338000000000000
_MANTISSA_BITS = 52
_BIAS = 1023
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_HUGE = 1e17  # adding 1 to this changes nothing
_SMALLEST_NORMAL = 2.0**-1022

# Constants split into a leading double and what it leaves over.
_LN2, _LN2_REST = 0.6931471805599453, 2.3190468138462996e-17
_PI_REST, _PI_LAST = 1.2246467991473532e-16, -2.9947698097183397e-33

# Taylor coefficients, highest power first.
_EXPM1 = tuple(1 / math.factorial(k) for k in range(13, 1, -1))
_SIN = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(10, 0, -1))
_ATANH = tuple(1 / (2 * k + 1) for k in range(10, 0, -1))
_ATAN = tuple((-1) ** k / (2 * k + 1) for k in range(20, 0, -1))


@inline
def _polynomial(x: float, coefficients: Any) -> float:
    """Horner's rule on the odd and even coefficients at once, which halves the latency."""
    square, odd, even = x * x, coefficients[0], coefficients[1]
    for k in range(2, len(coefficients), 2):
        odd = fma(odd, square, coefficients[k])
        even = fma(even, square, coefficients[k + 1])
    return fma(odd, x, even)


@inline
def _halves(x: float) -> tuple[float, float]:
    """Two numbers of at most 26 bits that sum to x (Veltkamp)."""
    scaled = x * (2.0**27 + 1)
    high = scaled - (scaled - x)
    return high, x - high


@inline
def _remainder(x: float, count: float, unit: float) -> float:
    """`x - count*unit`, accurate however nearly the two cancel."""
    if HAS_FMA:
        return fma(-count, unit, x)
    # Products of halves are exact, so they give what the whole product loses (Dekker).
    (a, a_low), (b, b_low), product = _halves(count), _halves(unit), count * unit
    lost = a * b - product + a * b_low + a_low * b + a_low * b_low
    return x - product - lost


@inline
def _exp_parts(x: float) -> tuple[float, float, float]:
    """`(p, a, b)` with exp(x) = (1 + p)*a*b. Two scales reach both overflow and underflow."""
    x = 710.0 if x > 710.0 else x
    x = -746.0 if x < -746.0 else x
    rounded = fma(x, 1 / _LN2, _ROUNDER)
    twos = rounded - _ROUNDER
    r = fma(-twos, _LN2_REST, _remainder(x, twos, _LN2))
    biased = bits_of(rounded) - _ROUNDER_BITS + 2 * _BIAS
    half = (biased & 0xFFF) >> 1
    return (
        fma(r * r, _polynomial(r, _EXPM1), r),
        from_bits(half << _MANTISSA_BITS),
        from_bits((biased - half) << _MANTISSA_BITS),
    )


@inline
def exp(x: float) -> float:
    p, a, b = _exp_parts(x)
    return fma(p, a, a) * b


@inline
def expm1(x: float) -> float:
    p, a, b = _exp_parts(x)
    return fma(p, a, a) * b if x > 700.0 else fma(p, a * b, a * b - 1.0)


@inline
def log(x: float) -> float:
    subnormal = x < _SMALLEST_NORMAL
    bits = bits_of(x * 2.0**54 if subnormal else x)
    # x = m * 2**k, with m between sqrt(1/2) and sqrt(2).
    shifted = bits + (_BIAS << _MANTISSA_BITS) - _SQRT_HALF_BITS
    biased = (shifted >> _MANTISSA_BITS) & 0x7FF
    m = from_bits(bits - ((biased - _BIAS) << _MANTISSA_BITS))
    k = from_bits(biased + _ROUNDER_BITS) - _ROUNDER - (_BIAS + 54.0 if subnormal else _BIAS + 0.0)
    s = (m - 1.0) / (m + 1.0)
    result = fma(k, _LN2, 2.0 * fma(s * s * s, _polynomial(s * s, _ATANH), s))
    result = x if x == math.inf else result
    return result if x > 0.0 else (-math.inf if x == 0.0 else math.nan)


@inline
def log1p(x: float) -> float:
    total = 1.0 + x
    lost = (x - (total - 1.0)) / total
    return log(total) + (lost if abs(lost) < 1.0 else 0.0)


@inline
def _shifted_sin(x: float, shift: float) -> float:
    """sin(x + shift*pi). NaN where floats are too far apart for x to have a phase."""
    rounded = fma(x, 1 / pi, shift) + _ROUNDER
    turns = rounded - _ROUNDER - shift
    r = fma(-turns, _PI_LAST, _remainder(_remainder(x, turns, pi), turns, _PI_REST))
    result = fma(r * r * r, _polynomial(r * r, _SIN), r)
    result = from_bits(bits_of(result) ^ (bits_of(rounded) << 63))
    return result if abs(x) < 1e15 else math.nan


@inline
def sin(x: float) -> float:
    return _shifted_sin(x, 0.0)


@inline
def cos(x: float) -> float:
    return _shifted_sin(x, 0.5)


@inline
def tan(x: float) -> float:
    return sin(x) / cos(x)


@inline
def _angle(rise: float, run: float) -> float:
    """atan(rise/run) for two numbers that are not negative."""
    steep, shallow = rise > run * (sqrt(2.0) + 1), rise < run * (sqrt(2.0) - 1)
    top = -run if steep else (rise if shallow else rise - run)
    bottom = rise if steep else (run if shallow else rise + run)
    t = top / bottom
    start = pi / 2 if steep else (0.0 if shallow else pi / 4)
    return start + fma(t * t * t, _polynomial(t * t, _ATAN), t)


@inline
def atan(x: float) -> float:
    return copysign(_angle(abs(x), 1.0), x)


@inline
def asin(x: float) -> float:
    return copysign(_angle(abs(x), sqrt((1.0 - x) * (1.0 + x))), x)


@inline
def acos(x: float) -> float:
    return 2.0 * _angle(sqrt(1.0 - x), sqrt(1.0 + x))


@inline
def sinh(x: float) -> float:
    grown = expm1(0.5 * abs(x))  # half the argument, or it would overflow too soon
    inverse = 1.0 / (1.0 + grown)
    return copysign(0.5 * grown * (1.0 + inverse) * (1.0 + grown + inverse), x)


@inline
def cosh(x: float) -> float:
    root = exp(0.5 * abs(x))
    return 0.5 * root * root + 0.5 / (root * root)


@inline
def tanh(x: float) -> float:
    shrunk = expm1(-2.0 * abs(x))
    return copysign(shrunk / (shrunk + 2.0), x)


@inline
def asinh(x: float) -> float:
    a, is_huge = abs(x), abs(x) > _HUGE
    beyond_one = a if is_huge else a + a * a / (1.0 + sqrt(1.0 + a * a))
    return copysign(log1p(beyond_one) + (_LN2 if is_huge else 0.0), x)


@inline
def acosh(x: float) -> float:
    beyond_one = x if x > _HUGE else x - 1.0 + sqrt(x - 1.0) * sqrt(x + 1.0)
    return log1p(beyond_one) + (_LN2 if x > _HUGE else 0.0)


@inline
def atanh(x: float) -> float:
    return copysign(0.5 * log1p(2.0 * abs(x) / (1.0 - abs(x))), x)
