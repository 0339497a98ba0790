"""Users' primitives: defining them, and finding them in packs and files."""

from polyfunc.extend.definition import primitive
from polyfunc.extend.readers import Reader, Record
from polyfunc.extend.resolution import SlowPrimitiveWarning, resolve_primitives

__all__ = ["Reader", "Record", "SlowPrimitiveWarning", "primitive", "resolve_primitives"]
