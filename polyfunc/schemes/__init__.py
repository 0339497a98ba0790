"""Production schemes: the ways of building new programs from old ones. See `scheme.Scheme`."""

from polyfunc.schemes.composition import Composition
from polyfunc.schemes.custom import Custom
from polyfunc.schemes.difference import Difference
from polyfunc.schemes.iteration import Iteration
from polyfunc.schemes.rational import Rational
from polyfunc.schemes.scheme import Scheme

SCHEMES: tuple[Scheme, ...] = (Iteration(), Composition(), Rational(), Difference(), Custom())
