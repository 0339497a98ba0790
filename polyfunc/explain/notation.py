"""What the written notations share: precedence, signs and fractions."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from polyfunc.language.canonical import split_factor, terms_of
from polyfunc.language.exact import ExactForm, exact_form
from polyfunc.language.history import Change, Lag, Reading
from polyfunc.language.loops import Element, Fold, Index, Kind, Recurrence
from polyfunc.language.program import (
    ONE,
    Call,
    Column,
    Constant,
    Level,
    Lookup,
    Number,
    Power,
    Product,
    Program,
    Recognized,
)
from polyfunc.language.types import Type


class Binding(IntEnum):
    """How tightly a piece of a formula holds together."""

    LOGIC = 0
    COMPARISON = 1
    SUM = 2
    PRODUCT = 3
    POWER = 4
    ATOM = 5


class Piece(NamedTuple):
    text: str
    binding: Binding = Binding.ATOM


def spelling(number: Number) -> ExactForm | None:
    """The exact form in which a number's magnitude is written, if it is written in one."""
    return exact_form(number.value) if isinstance(number, Constant | Recognized) else None


def filled_in(template: str, args: Sequence[str]) -> str:
    """A template with its `#1`, `#2`, ... replaced."""
    return re.sub(r"#(\d)", lambda place: args[int(place[1]) - 1], template)


def decimal(value: float) -> str:
    """The shortest decimal that reads back as exactly this value."""
    mantissa, _, exponent = repr(float(value)).partition("e")
    if not exponent and abs(value) >= 1e7 and mantissa.endswith("0000.0"):
        digits = mantissa.removesuffix(".0")
        exponent = str(len(digits.lstrip("-")) - 1)
        mantissa = repr(float(f"{digits}e-{exponent}"))
    return mantissa.removesuffix(".0") + (f"e{int(exponent)}" if exponent else "")


def legible(value: float) -> float:
    """Six digits of a constant that was never rounded, as those of a given formula are not."""
    return value if float(f"{value:.12g}") == value else float(f"{value:.6g}")


class Writer(ABC):
    """Writes a program in the order of its tree. Subclasses supply the symbols.

    `symbols` maps the `id` of a constant to a name that is written in place of its value.
    """

    pi: str
    times: str
    plus, minus, negative = " + ", " - ", "-"

    def __init__(self, symbols: Mapping[int, str] | None = None) -> None:
        self.symbols = symbols or {}

    @abstractmethod
    def name(self, name: str) -> str: ...

    @abstractmethod
    def label(self, label: str) -> str: ...

    @abstractmethod
    def magnitude(self, value: float) -> Piece: ...

    @abstractmethod
    def root(self, of: Piece) -> Piece: ...

    @abstractmethod
    def raised(self, base: str, exponent: Piece) -> str: ...

    @abstractmethod
    def call(self, node: Call, args: list[str]) -> str: ...

    @abstractmethod
    def _column(self, column: Column) -> Piece: ...

    @abstractmethod
    def _lookup(self, node: Lookup) -> Piece: ...

    @abstractmethod
    def _fold(self, fold: Fold) -> Piece: ...

    @abstractmethod
    def _recurrence(self, node: Recurrence) -> Piece: ...

    def brackets(self, text: str) -> str:
        return f"({text})"

    def fraction(self, above: Piece, below: Piece) -> Piece:
        text = f"{self.bound(above, Binding.PRODUCT)}/{self.bound(below, Binding.POWER)}"
        return Piece(text, Binding.PRODUCT)

    def whole(self, number: int) -> Piece:
        return Piece(str(number))

    def write(self, program: Program) -> str:
        return self.piece(program).text

    def piece(self, node: Program) -> Piece:
        if isinstance(node, Column):
            return self._column(node)
        if isinstance(node, Lookup):
            return self._lookup(node)
        if isinstance(node, Index):
            return Piece(self.name("i"))
        if isinstance(node, Fold):
            return self._fold(node)
        if isinstance(node, Recurrence):
            return self._recurrence(node)
        if isinstance(node, Level):
            return Piece(self.label(node.label))
        if isinstance(node, Call):
            return self._call(node)
        signed = [self._term(term) for term in terms_of(node)]
        negative, first = signed[0]
        if len(signed) == 1 and not negative:
            return first
        text = self.negative * negative + self.bound(first, Binding.PRODUCT)
        for negative, term in signed[1:]:
            text += (self.minus if negative else self.plus) + self.bound(term, Binding.PRODUCT)
        return Piece(text, Binding.SUM)

    def bound(self, piece: Piece, binding: Binding) -> str:
        """The piece's text, in brackets unless it holds together at least this tightly."""
        return piece.text if piece.binding >= binding else self.brackets(piece.text)

    def product(self, factors: list[Piece]) -> Piece:
        if len(factors) < 2:
            return factors[0] if factors else self.whole(1)
        text = self.times.join(self.bound(factor, Binding.PRODUCT) for factor in factors)
        return Piece(text, Binding.PRODUCT)

    def _call(self, node: Call) -> Piece:
        args = [self.piece(arg) for arg in node.args]
        if not node.primitive.operator:
            return Piece(self.call(node, [arg.text for arg in args]))
        texts = [
            piece.text
            if isinstance(arg, Call) and arg.primitive is node.primitive
            else self.bound(piece, Binding.COMPARISON)
            for arg, piece in zip(node.args, args, strict=True)
        ]
        is_logic = node.args[0].type is Type.BOOLEAN
        return Piece(self.call(node, texts), Binding.LOGIC if is_logic else Binding.COMPARISON)

    def _term(self, term: Program) -> tuple[bool, Piece]:
        """Whether a term is negative, and its magnitude as a fraction."""
        negative = False
        above: list[Piece] = []
        below: list[Piece] = []
        for factor in term.args if isinstance(term, Product) else (term,):
            if id(factor) in self.symbols and isinstance(factor, Number):
                above.append(Piece(self.name(self.symbols[id(factor)])))
            elif isinstance(factor, Number):
                negative ^= factor.value < 0
                self._add_magnitude(factor, above, below)
            elif isinstance(factor, Power):
                self._add_power(factor, above, below)
            else:
                above.append(self.piece(factor))
        return negative, self._quotient(above, below)

    def _quotient(self, above: list[Piece], below: list[Piece]) -> Piece:
        top = self.product(above)
        return self.fraction(top, self.product(below)) if below else top

    def _add_magnitude(self, number: Number, above: list[Piece], below: list[Piece]) -> None:
        form = spelling(number)
        if form is None:
            above.append(self.magnitude(abs(number.value)))
            return
        pi = abs(form.pi_power)
        top, bottom = (
            [self.whole(whole)] * (whole != 1)
            + [self._power(Piece(self.pi), self.whole(pi))] * has_pi
            for whole, has_pi in (
                (form.ratio.numerator, form.pi_power > 0),
                (form.ratio.denominator, form.pi_power < 0),
            )
        )
        if not form.root:
            above += top
            below += bottom
        elif top:
            above.append(self.root(self._quotient(top, bottom)))
        else:
            below.append(self.root(self.product(bottom)))

    def _add_power(self, factor: Power, above: list[Piece], below: list[Piece]) -> None:
        base, exponent = split_factor(factor)
        if exponent is ONE or id(exponent) in self.symbols:
            above.append(self._power(self.piece(factor.base), self.piece(factor.exponent)))
            return
        negative, magnitude = self._term(exponent)
        side = below if negative else above
        if abs(exponent.value) == 0.5:
            side.append(self.root(self.piece(base)))
        else:
            side.append(self._power(self.piece(base), magnitude))

    def _power(self, base: Piece, exponent: Piece) -> Piece:
        if exponent == self.whole(1):
            return base
        return Piece(self.raised(self.bound(base, Binding.ATOM), exponent), Binding.POWER)


class Notation(Writer):
    """A writer for people: it names lags, loops and gaps, where code would compute them."""

    _in_window = False

    @abstractmethod
    def filled(self, name: str, value: str) -> str: ...

    @abstractmethod
    def reading(self, reader: str, vector: str) -> str: ...

    @abstractmethod
    def lag(self, text: str, steps: str) -> str: ...

    @abstractmethod
    def change(self, word: str, of: Piece, time: str) -> Piece: ...

    @abstractmethod
    def element(self, name: str, place: str) -> str: ...

    @abstractmethod
    def fold(self, kind: Kind, body: Piece, first: int, last: int, bound: str) -> Piece: ...

    @abstractmethod
    def recurrence(self, step: str, start: str) -> str: ...

    def _column(self, column: Column) -> Piece:
        name, definition = self.name(column.name), column.definition
        if isinstance(column, Element):
            if not column.vector.is_window:
                return Piece(self.element(name, "i-1" if column.back else "i"))
            now = self._column(column.vector.columns[-1])
            return Piece(self.lag(now.text, "i")) if self._in_window else now
        if isinstance(definition, Lag):
            return Piece(self.lag(self.write(definition.source), str(definition.steps)))
        if isinstance(definition, Change):
            source, time = self.piece(definition.source), self.write(definition.time)
            return self.change(definition.word, source, time)
        if isinstance(definition, Reading) and definition.vector:
            return Piece(self.reading(definition.reader.name, self.name(definition.vector.name)))
        if column.has_gaps and column.type is Type.NUMBER:
            return Piece(self.filled(name, self.write(Constant(column.fill))))
        return Piece(name)

    def _lookup(self, node: Lookup) -> Piece:
        return Piece(self.element(self.name(node.name), self.name(node.column.name)))

    def _fold(self, fold: Fold) -> Piece:
        if fold.kind is Kind.CHANGE:
            return self.change("diff", self.piece(fold.body), "")
        self._in_window = any(vector.is_window for vector in fold.vectors)
        span = (0, len(fold.turns) - 1) if self._in_window else (fold.turns[0] + 1, fold.turns.stop)
        body, self._in_window = self.piece(fold.body), False
        return self.fold(fold.kind, body, *span, "".join(map(self.write, fold.args[1:])))

    def _recurrence(self, node: Recurrence) -> Piece:
        source, rate = (self.piece(arg) for arg in node.args)
        before, rate = self.element(self.name("s"), "t-1"), Piece(self.bound(rate, Binding.PRODUCT))
        if node.averages:
            gap = Piece(source.text + self.minus + before, Binding.SUM)
            step = before + self.plus + self.product([rate, gap]).text
        else:
            kept = [Piece(before)] if rate == self.whole(1) else [rate, Piece(before)]
            step = self.product(kept).text + self.plus + source.text
        return Piece(self.recurrence(step, source.text))
