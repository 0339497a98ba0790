"""The standard primitives. Sums, products and powers are the canonical form's own nodes."""

import math

from polyfunc.language.primitive import Parity, built_in

EVEN, ODD = Parity.EVEN, Parity.ODD


@built_in(
    slopes=lambda x, y: (y,),
    cost=2.5,
    latex=r"\exp\left(#1\right)",
    positive=True,
    words="e to the power #1",
)
def exp(x: float) -> float:
    return math.exp(x)


@built_in(
    slopes=lambda x, y: (1 / x,),
    cost=2.5,
    latex=r"\ln\left(#1\right)",
    domain="positive",
    words="the natural logarithm of #1",
)
def log(x: float) -> float:
    return math.log(x)


@built_in(
    slopes=lambda x, y: (math.cos(x),),
    latex=r"\sin\left(#1\right)",
    parity=ODD,
    words="the sine of #1",
)
def sin(x: float) -> float:
    return math.sin(x)


@built_in(
    slopes=lambda x, y: (-math.sin(x),),
    latex=r"\cos\left(#1\right)",
    parity=EVEN,
    words="the cosine of #1",
)
def cos(x: float) -> float:
    return math.cos(x)


@built_in(
    slopes=lambda x, y: (1 + y * y,),
    cost=4.5,
    latex=r"\tan\left(#1\right)",
    parity=ODD,
    words="the tangent of #1",
)
def tan(x: float) -> float:
    return math.tan(x)


@built_in(
    slopes=lambda x, y: (1 / math.sqrt(1 - x * x),),
    cost=4.5,
    latex=r"\arcsin\left(#1\right)",
    domain="between -1 and 1",
    parity=ODD,
    words="the arcsine of #1",
)
def asin(x: float) -> float:
    return math.asin(x)


@built_in(
    slopes=lambda x, y: (-1 / math.sqrt(1 - x * x),),
    cost=4.5,
    latex=r"\arccos\left(#1\right)",
    domain="between -1 and 1",
    words="the arccosine of #1",
)
def acos(x: float) -> float:
    return math.acos(x)


@built_in(
    slopes=lambda x, y: (1 / (1 + x * x),),
    cost=5.0,
    latex=r"\arctan\left(#1\right)",
    parity=ODD,
    words="the arctangent of #1",
)
def atan(x: float) -> float:
    return math.atan(x)


@built_in(
    slopes=lambda x, y: (math.cosh(x),),
    cost=5.0,
    latex=r"\sinh\left(#1\right)",
    parity=ODD,
    words="the hyperbolic sine of #1",
)
def sinh(x: float) -> float:
    return math.sinh(x)


@built_in(
    slopes=lambda x, y: (math.sinh(x),),
    cost=5.0,
    latex=r"\cosh\left(#1\right)",
    parity=EVEN,
    positive=True,
    words="the hyperbolic cosine of #1",
)
def cosh(x: float) -> float:
    return math.cosh(x)


@built_in(
    slopes=lambda x, y: (1 - y * y,),
    cost=4.0,
    latex=r"\tanh\left(#1\right)",
    parity=ODD,
    words="the hyperbolic tangent of #1",
)
def tanh(x: float) -> float:
    return math.tanh(x)


@built_in(
    slopes=lambda x, y: (1 / math.sqrt(x * x + 1),),
    cost=6.0,
    parity=ODD,
    words="the inverse hyperbolic sine of #1",
)
def asinh(x: float) -> float:
    return math.asinh(x)


@built_in(
    slopes=lambda x, y: (1 / math.sqrt(x * x - 1),),
    cost=6.0,
    domain="at least 1",
    words="the inverse hyperbolic cosine of #1",
)
def acosh(x: float) -> float:
    return math.acosh(x)


@built_in(
    slopes=lambda x, y: (1 / (1 - x * x),),
    cost=6.0,
    domain="between -1 and 1",
    parity=ODD,
    words="the inverse hyperbolic tangent of #1",
)
def atanh(x: float) -> float:
    return math.atanh(x)


@built_in(
    name="abs",
    slopes=lambda x, y: (math.copysign(1.0, x),),
    cost=3.0,
    latex=r"\left|#1\right|",
    parity=EVEN,
    words="the absolute value of #1",
)
def absolute(x: float) -> float:
    return abs(x)


@built_in(operator=">", cost=0.7, jumps=True, latex="#1 > #2", words="#1 is above #2")
def greater(a: float, b: float) -> bool:
    return a > b


@built_in(operator="<", cost=0.7, jumps=True, latex="#1 < #2", words="#1 is below #2")
def less(a: float, b: float) -> bool:
    return a < b


@built_in(
    operator="=",
    cost=0.0,
    latex="#1 = #2",
    symbolic=lambda sympy, a, b: sympy.Eq(a, b),
    numpy="#1 == #2",
    words="#1 is #2",
)
def equals(a: str, b: str) -> bool:
    return a == b


@built_in(
    operator="and",
    cost=1.0,
    latex=r"#1 \land #2",
    symbolic=lambda sympy, a, b: sympy.And(a, b),
    numpy="(#1) & (#2)",
)
def both(a: bool, b: bool) -> bool:
    return a and b


@built_in(
    operator="or",
    cost=1.0,
    latex=r"#1 \lor #2",
    symbolic=lambda sympy, a, b: sympy.Or(a, b),
    numpy="(#1) | (#2)",
)
def either(a: bool, b: bool) -> bool:
    return a or b


@built_in(
    name="not",
    cost=0.5,
    latex=r"\lnot\left(#1\right)",
    symbolic=lambda sympy, a: sympy.Not(a),
    numpy="np.logical_not(#1)",
    words="it is not so that #1",
)
def negation(a: bool) -> bool:
    return not a


@built_in(
    name="if",
    slopes=lambda test, a, b, y: (0.0, 1.0 if test else 0.0, 0.0 if test else 1.0),
    cost=1.5,
    latex=r"\left\{\begin{array}{ll} #2 & \text{if } #1 \\ #3 & \text{otherwise} \end{array}"
    r"\right\}",
    symbolic=lambda sympy, test, a, b: sympy.Piecewise((a, test), (b, True)),
    numpy="np.where(#1, #2, #3)",
    words="#2 if #1, and otherwise #3",
)
def choose(test: bool, a: float, b: float) -> float:
    return a if test else b


FUNCTIONS = (exp, log, sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh)
STANDARD = (*FUNCTIONS, absolute, greater, less, equals, both, either, negation, choose)

for _each in STANDARD:
    _ = _each.identifier  # programs sort by it, so it must not depend on the order of use
