"""What the search asks of a production scheme, and what it tells it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.sample import Sample
from polyfunc.fitting.screen import Screen
from polyfunc.language.loops import Element
from polyfunc.language.program import Column, Program
from polyfunc.language.rules import Rules
from polyfunc.language.types import Type
from polyfunc.settings import settings


@dataclass(frozen=True)
class Inputs:
    """The columns that programs may read, and some rows of the table to scale constants by.

    `elements` stand for the vectors and windows that loops may run over.
    """

    columns: list[Column]
    rows: np.ndarray
    rules: Rules
    elements: tuple[Element, ...] = ()

    @cached_property
    def numbers(self) -> list[Column]:
        return [column for column in self.columns if column.type is Type.NUMBER]

    def values(self, program: Program) -> np.ndarray:
        return evaluate(program, self.rows)


class Derived(NamedTuple):
    """A program, and the name of the transformation that made it."""

    move: str
    program: Program

    @property
    def is_on(self) -> bool:
        """A move named "reshape: tanh" is switched off by either of its parts."""
        off = settings.off.moves
        return not off or off.isdisjoint(self.move.split(": "))


class Hint(NamedTuple):
    """The score test's advice that `node*(1 + c*program)` would fit better than `node`.

    Attributes:
        values: Those of `program` on the sample's rows.
        rising: Whether `c` should be positive.
        boldness: How far from neutral to start a transformation that equals its root only in
            the limit. At the limit itself, its new constant has no slope to follow.
    """

    node: Program
    program: Program
    values: np.ndarray
    rising: bool
    inputs: Inputs
    boldness: float = 1.0

    @property
    def has_scale(self) -> bool:
        """Whether a constant can be scaled to the values, and to their squares."""
        return bool(1e-150 < np.abs(self.values).mean() < 1e150)


class Scheme:
    """A way of building programs. A scheme overrides the parts that it has."""

    def ingredients(self, inputs: Inputs, quota: int) -> Iterator[Program]:
        """Its share of the full search: about `quota` programs for the bank, simplest first."""
        yield from ()

    def elaborations(self, program: Program, inputs: Inputs) -> Iterator[Program]:
        """More programs for the bank, built on one that a root has found useful."""
        yield from ()

    def starts(self, inputs: Inputs, sample: Sample, screen: Screen) -> Iterator[list[Derived]]:
        """Batches of whole programs that need no root."""
        yield from ()

    def generalizations(self, hint: Hint) -> Iterator[Derived]:
        """Replacements for the hint's node that equal it at their neutral constants."""
        yield from ()

    def limits(self, hint: Hint) -> Iterator[Derived]:
        """Replacements that tend to the node as the hint's boldness tends to zero."""
        yield from ()
