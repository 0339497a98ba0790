"""What an export needs to know of a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from polyfunc.classify.rule import Rule
from polyfunc.data.computed import with_sources
from polyfunc.data.fields import Field
from polyfunc.data.schema import Schema
from polyfunc.data.structure import Structure
from polyfunc.language.program import Column, Program, lookups_of


@dataclass(frozen=True)
class Subject:
    """A regressor's formula or a classifier's rule, and how its table is read.

    Attributes:
        by_name: Whether the training table's columns had names.
        classes: A classifier's labels.
        fallback: The index of the class that is answered where a rule is undefined.
    """

    target: str
    answer: Program | Rule
    schema: Schema
    by_name: bool
    structure: Structure | None = None
    classes: Sequence[Any] = ()
    fallback: int = 0

    @property
    def computed(self) -> Program | Rule:
        """The answer as code must compute it, to agree with `predict` at a series' start."""
        if isinstance(self.answer, Rule) or self.structure is None:
            return self.answer
        return self.structure.guarded(self.answer)

    @property
    def programs(self) -> list[Program]:
        return self.answer.programs if isinstance(self.answer, Rule) else [self.answer]

    @property
    def inputs(self) -> list[Column]:
        """The table's own columns that are read, directly or through lags and loops."""
        nodes = [node for program in self.programs for node in program.nodes()]
        nodes += [node.column for program in self.programs for node in lookups_of(program)]
        read = with_sources([node for node in nodes if isinstance(node, Column)])
        own = {column.index: column for column in read if column.index < len(self.schema.fields)}
        return [own[index] for index in sorted(own)]

    @property
    def labels(self) -> list[str]:
        return [str(label) for label in self.classes]

    @property
    def is_rate(self) -> bool:
        """Whether the formula gives the target's rate of change."""
        return self.structure is not None and self.structure.arrangement.is_state

    @property
    def group_by(self) -> str | None:
        return self.structure.arrangement.group_by if self.structure else None

    def field(self, column: Column) -> Field:
        return self.schema.fields[column.index]

    def is_filled(self, column: Column) -> bool:
        """A series' time may have no gaps, and those of its target are rows to forecast."""
        return not self.structure or column not in (self.structure.time, self.structure.past)
