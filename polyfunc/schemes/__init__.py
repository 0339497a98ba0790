"""Production schemes: the ways of building new programs from old ones. See `scheme.Scheme`."""

from polyfunc.schemes.composition import Composition
from polyfunc.schemes.custom import Custom
from polyfunc.schemes.rational import Rational
from polyfunc.schemes.scheme import Scheme

SCHEMES: tuple[Scheme, ...] = (Composition(), Rational(), Custom())
