"""What the writers of NumPy code and of SQL share."""

import re
import unicodedata
from abc import abstractmethod
from collections.abc import Collection, Hashable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from polyfunc.explain.notation import Piece, Writer
from polyfunc.export.expansion import UNDEFINED, Extra, expanded
from polyfunc.export.subject import Subject
from polyfunc.fitting.evaluation import evaluate
from polyfunc.language import optional, standard
from polyfunc.language.canonical import is_call
from polyfunc.language.loops import Loop, Recurrence
from polyfunc.language.program import TWO, Call, Column, Number, Power, Program
from polyfunc.language.types import Type

_TOTAL = (optional.minimum, optional.maximum, standard.absolute)


class Code(Writer):
    """Writes expressions, and collects the named `steps` that they need, in order."""

    times = "*"
    nan: str

    def __init__(self, subject: Subject) -> None:
        super().__init__()
        self.subject = subject
        self.steps: dict[str, str] = {}
        self._names: dict[Hashable, str] = {}

    @property
    def variables(self) -> Collection[str]:
        return self._names.values()

    @abstractmethod
    def is_free(self, name: str) -> bool:
        """Whether the language, and the code around the steps, have no use for a name."""

    @abstractmethod
    def function(self, name: str, args: list[str]) -> str: ...

    @abstractmethod
    def _opaque(self, node: Call) -> Piece:
        """A call of a user's primitive that cannot be written out."""

    def name(self, name: str) -> str:
        return name

    def root(self, of: Piece) -> Piece:
        return Piece(self.function("sqrt", [of.text]))

    def piece(self, node: Program) -> Piece:
        if node is UNDEFINED:
            return Piece(self.nan)
        if isinstance(node, Extra):
            return Piece(self.function(node.name, [self.write(arg) for arg in node.args]))
        if isinstance(node, Call) and not node.primitive.built_in:
            definition = expanded(node)
            return self._opaque(node) if definition is None else self.piece(definition)
        return super().piece(node)

    def variable(self, key: Hashable, hint: str) -> str:
        """An ASCII identifier like the hint, which is the same for the same key and no other."""
        if key not in self._names:
            letters = unicodedata.normalize("NFKD", hint).encode("ascii", "ignore").decode()
            stem = "_".join(re.findall("[A-Za-z0-9]+", letters))[:40]
            name = stem = stem if stem[:1].isalpha() else f"x{stem}"
            copies = 1
            while name in self.variables or not self.is_free(name):
                copies += 1
                name = f"{stem}_{copies}"
            self._names[key] = name
        return self._names[key]

    def step(self, key: Hashable, hint: str, expression: str) -> Piece:
        name = self.variable(key, hint)
        self.steps[name] = expression
        return Piece(name)


def weights_of(node: Recurrence) -> tuple[float, float]:
    """What a recurrence multiplies its state by, and what its new input."""
    rate = float(evaluate(node.args[1], np.zeros((0, 1)))[0])
    return (1 - rate, rate) if node.averages else (rate, 1.0)


def can_fail(program: Program) -> bool:
    """Whether it may lack a value on a row of ordinary numbers."""
    return any(map(_can_fail, program.nodes()))


def _can_fail(node: Program) -> bool:
    if isinstance(node, Power):
        return not (node.exponent == TWO or _has_floor(node.base))
    if isinstance(node, Call):
        is_function = node.type is node.args[0].type is Type.NUMBER
        is_total = node.primitive in _TOTAL or (
            node.primitive is standard.log and _has_floor(node.args[0])
        )
        return not node.primitive.built_in or (is_function and not is_total)
    return isinstance(node, Loop) or (isinstance(node, Column) and node.definition is not None)


def _has_floor(node: Program) -> bool:
    """Whether it is the larger of something and a number above zero."""
    floor = node.args[1] if is_call(node, optional.maximum) else None
    return isinstance(floor, Number) and floor.value > 0


@lru_cache(maxsize=8)
def numeric_spellings(levels: tuple[str, ...]) -> dict[str, str]:
    """How a level such as "01" or "2" reads once it is stored as a number, and that level."""
    values = pd.to_numeric(pd.Series(levels, levels, object), errors="coerce")
    values = values[np.isfinite(values)].drop_duplicates(keep=False).astype(float)
    return {
        spelled: str(level)
        for level, value in values.items()
        for spelled in (repr(value).removesuffix(".0"), repr(value))
        if spelled not in levels
    }


def plain_label(label: Any) -> str | float | bool:
    """A class as a literal can hold it."""
    label = label.item() if isinstance(label, np.generic) else label
    return label if type(label) in (int, float, bool) else str(label)
