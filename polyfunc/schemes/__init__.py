"""Production schemes: the ways of building new programs from old ones. See `scheme.Scheme`."""

from polyfunc.schemes import composition, rational
from polyfunc.schemes.scheme import Scheme

SCHEMES: tuple[Scheme, ...] = (rational, composition)
