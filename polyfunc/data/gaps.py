"""Columns that say where another is missing, so that a gap can be a signal of its own."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from polyfunc.data.fields import Field
from polyfunc.data.kinds import Kind
from polyfunc.data.schema import Schema
from polyfunc.language.gaps import Gap
from polyfunc.language.program import Column

FEWEST_GAPS = 5  # fewer are accidents, of which nothing can be learned


class _GapField(Field):
    def encode(self, cells: pd.Series | np.ndarray, column: Column) -> np.ndarray:
        return np.asarray(pd.isna(cells), float)


@dataclass(frozen=True)
class _GappedSchema(Schema):
    """Its fields are those of `plain`, and then the gaps."""

    plain: Schema

    @property
    def by_header(self) -> dict[str, Column]:
        return self.plain.by_header

    def describe(self) -> pd.DataFrame:
        return self.plain.describe()


def with_gaps(schema: Schema) -> Schema:
    """A category needs none, since its gaps are a level."""
    taken = {*schema.names, *schema.headers}
    sources = [
        field
        for field in schema.fields
        if field.kind is not Kind.CATEGORY
        and schema.readings[field.position].missing >= FEWEST_GAPS
        and Gap(0, field.column, 1).name not in taken
    ]
    count = len(schema.fields)
    gaps = [
        _GapField(field.name, field.position, Kind.BOOLEAN, Gap(index, field.column, count))
        for index, field in enumerate(sources, count)
    ]
    return _GappedSchema(schema.readings, [*schema.fields, *gaps], schema) if gaps else schema


def without_gaps(schema: Schema) -> Schema:
    return schema.plain if isinstance(schema, _GappedSchema) else schema
