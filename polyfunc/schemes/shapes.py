"""The curves of one variable that all sciences use, written as they write them.

In a formula, `x` is the variable, and a constant's first letter says what it is:

    a, b, c   an amplitude or a level        K   a value of x above zero, such as a half-way point
    k         a rate above zero              m   a place on the x axis
    h         an exponent above zero         s   a width
    p         an exponent of either sign     w   an angular frequency, with the phase f
    z         the top of a peak, which the rows must show from both sides
"""

from typing import NamedTuple


class Shape(NamedTuple):
    """A named curve.

    Attributes:
        cost: Its prior cost in nats: the odds of all the shapes add up to about 1.
        raised: Its name on top of a constant, where it is also used so.
        adds: Whether sums of several are used, alone or on one of the `BACKGROUNDS`.
    """

    name: str
    formula: str
    cost: float
    raised: str | None = None
    adds: bool = False


BASELINE_COST = 0.5
SUM_COST = 1.0
BACKGROUNDS = ("straight line", "exponential decay", "saturation (Michaelis-Menten)")

SHAPES = (
    Shape("proportion", "a*x", 2.0, "straight line"),
    Shape("parabola", "a*x**2 + b*x + c", 3.5),
    Shape("power law", "a*x**p", 2.5, "power law on a baseline"),
    Shape("logarithm", "a*log(x) + c", 3.0),
    Shape("inverse proportion", "a/x", 3.5, "inverse proportion on a baseline"),
    Shape("exponential growth", "a*exp(k*x)", 3.0, "exponential growth from a baseline"),
    Shape("exponential decay", "a*exp(-k*x)", 2.5, "approach to a plateau", adds=True),
    Shape("rise to a plateau", "a*(1 - exp(-k*x))", 2.5),
    Shape("saturation (Michaelis-Menten)", "a*x/(K + x)", 2.5, adds=True),
    Shape("saturation from a baseline", "a*x/(K + x) + c", 4.0),
    Shape("hyperbolic decay", "a/(1 + x/K)", 3.5),
    Shape("Hill curve", "a*x**h/(K**h + x**h)", 3.0, "Hill curve from a baseline", True),
    Shape("falling Hill curve", "a/(1 + (x/K)**h)", 3.0),
    Shape("logistic curve", "a/(1 + exp(-k*(x - m)))", 3.0, "logistic curve from a baseline"),
    Shape("falling logistic curve", "a/(1 + exp(k*(x - m)))", 3.5),
    Shape("logistic share", "1/(1 + exp(-k*(x - m)))", 3.5),
    Shape("falling logistic share", "1/(1 + exp(k*(x - m)))", 4.0),
    Shape("Gompertz curve", "a*exp(-exp(-k*(x - m)))", 4.0),
    Shape("stretched exponential", "a*exp(-(x/K)**h)", 4.0),
    Shape("Weibull curve", "a*(1 - exp(-(x/K)**h))", 4.0),
    Shape("Arrhenius law", "a*exp(-K/x)", 4.0),
    Shape("two exponentials", "a*exp(-k1*x) + b*exp(-k2*x)", 3.0),
    Shape("rise and fall", "a*(exp(-k1*x) - exp(-k2*x))", 3.0),
    Shape("gamma pulse", "a*x**h*exp(-k*x)", 4.5),
    Shape("Gaussian peak", "a*exp(-((x - z)/s)**2/2)", 3.5, "Gaussian peak on a baseline", True),
    Shape("Lorentzian peak", "a/(1 + ((x - z)/s)**2)", 4.5, "Lorentzian peak on a baseline", True),
    Shape(
        "skewed peak", "a/(exp(-k1*(x - z)) + exp(k2*(x - z)))", 4.5, "skewed peak on a baseline"
    ),
    Shape("wave", "a*sin(w*x + f)", 4.0, "wave about a level", adds=True),
    Shape("damped wave", "a*exp(-k*x)*sin(w*x + f)", 4.5, "damped wave about a level"),
)
