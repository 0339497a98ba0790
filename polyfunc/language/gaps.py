"""The column that says where another one is missing."""

from polyfunc.language.program import Column
from polyfunc.language.types import Type


class Gap(Column):
    """True where its `source` has no value."""

    __slots__ = ("source",)

    def __init__(self, index: int, source: Column, among: int) -> None:
        super().__init__(index, f"{source.name} is missing", Type.BOOLEAN, fill=0.0, among=among)
        self.source = source
