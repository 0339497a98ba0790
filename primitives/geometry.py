"""Lengths, angles and areas."""

import math

from polyfunc import primitive


@primitive(constants=())
def hypot(x: float, y: float) -> float:
    """The length of the vector (x, y)."""
    return math.sqrt(x * x + y * y)


@primitive(constants=())
def bearing(y: float, x: float) -> float:
    """The angle of the vector (x, y), from -pi to pi: atan2."""
    return math.atan2(y, x)


@primitive(constants=())
def third_side(a: float, b: float, angle: float) -> float:
    """The side of a triangle opposite the angle between the sides a and b."""
    return math.sqrt(a * a + b * b - 2 * a * b * math.cos(angle))


@primitive
def segment(depth: float, radius: float) -> float:
    """The area of a circle that is filled to this depth, as in a pipe or a lying tank."""
    above = radius - depth
    return radius**2 * math.acos(above / radius) - above * math.sqrt(depth * (radius + above))
