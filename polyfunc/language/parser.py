"""Read a formula from text, by recursive descent. Nothing in the text is ever run."""

import copy
import difflib
import json
import math
import string
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from polyfunc.language import standard
from polyfunc.language.canonical import indicator, rebuild
from polyfunc.language.lexer import Kind, Word, words_of
from polyfunc.language.optional import OPTIONAL, maximum, minimum
from polyfunc.language.primitive import Primitive
from polyfunc.language.program import (
    HALF,
    MINUS_ONE,
    Call,
    Column,
    Constant,
    Level,
    Lookup,
    Parameter,
    Power,
    Product,
    Program,
    Sum,
    tied_by_name,
    with_leaves,
)
from polyfunc.language.types import Type

MAX_NESTING = 32

_ALIASES = {"ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan"}
_BUILT_IN = ("sqrt", "log10", "fillna")

# It makes the node for a call of an unknown function.
Free = Callable[[Word, list[Program]], Program]


def parse(
    text: str,
    columns: list[Column],
    start: Mapping[str, float] | None = None,
    functions: Iterable[Primitive] = standard.STANDARD,
    aliases: Mapping[str, Column] | None = None,
    free: Free | None = None,
) -> Program:
    """The program that the text spells, with its structure as written.

    A column goes by its own name, or by one in `aliases`. Any other name is a `Parameter`, at its
    value in `start` or else at 1, and `name[category]` is a `Lookup`. Raises ValueError for text
    that is not a formula, saying where and why.
    """
    start = {} if start is None else dict(start)
    named = {**(aliases or {}), **{column.name: column for column in columns}}
    program = _Parser(words_of(text), named, start, functions, free).formula()
    names = [node.name for node in program.nodes() if isinstance(node, Parameter | Lookup)]
    for name in start:
        if name not in names:
            constants = list(dict.fromkeys(names))
            raise ValueError(f"start has {name!r}, but the formula's constants are {constants}.")
    return tied_by_name(program)


def canonical_form(program: Program) -> Program:
    """A parsed program as the search keeps programs: its parameters lose their names and ties.

    A constant for each level becomes the population's.
    """
    if isinstance(program, Parameter | Lookup):
        return Parameter(program.value)
    return rebuild(program, [canonical_form(arg) for arg in program.args])


class _Parser:
    """One method for each level of precedence, loosest first."""

    def __init__(
        self,
        words: list[Word],
        columns: Mapping[str, Column],
        start: Mapping[str, float],
        functions: Iterable[Primitive],
        free: Free | None,
    ) -> None:
        self._free = free
        self._ahead = words[::-1]
        self._columns = columns
        self._start = start
        self._functions = OPTIONAL | {f.name: f for f in functions if not f.operator}
        self._used: dict[str, Column] = {}
        self._constants: dict[str, Program] = {}
        self._depth = 0

    def formula(self) -> Program:
        program = self._logic()
        if self._take("where"):
            self._table()
            while self._take(","):
                self._table()
            program = with_leaves(
                program, lambda n: self._constants[n.name] if isinstance(n, Lookup) else n
            )
        if self._next.kind is not Kind.END:
            raise self._next.error(f"expected an operator such as *, but found {self._next}")
        return program

    def _logic(self) -> Program:
        parts = [self._conjunction()]
        while self._take("or"):
            parts.append(self._conjunction())
        return self._joined(standard.either, parts)

    def _conjunction(self) -> Program:
        parts = [self._comparison()]
        while self._take("and"):
            parts.append(self._comparison())
        return self._joined(standard.both, parts)

    def _comparison(self) -> Program:
        # Followed by a bracket, `not` is an ordinary function.
        if self._next.text == "not" and self._ahead[-2].text != "(":
            self._take("not")
            with self._nested():
                return self._call(standard.negation, [self._comparison()])
        left = self._sum()
        match sign := self._take("<", ">", "<=", ">=", "=", "==", "!="):
            case "":
                return left
            case "<" | ">=":
                test = self._call(standard.less, [left, self._sum()])
            case ">" | "<=":
                test = self._call(standard.greater, [left, self._sum()])
            case _:
                test = self._call(standard.equals, [left, self._level(left)])
        return Call(standard.negation, (test,)) if sign in ("<=", ">=", "!=") else test

    def _sum(self) -> Program:
        terms = [self._product()]
        while self._next.text in ("+", "-"):
            terms.append(self._product())
        return terms[0] if len(terms) == 1 else Sum(tuple(map(self._number, terms)))

    def _product(self) -> Program:
        """A term, with the sign that precedes it."""
        negative = self._is_negative()
        factors = [self._power()]
        while sign := self._take("*", "/"):
            factor = self._number(self._signed_power())
            factors.append(factor if sign == "*" else Power(factor, MINUS_ONE))
        return self._signed(negative, factors)

    def _signed_power(self) -> Program:
        return self._signed(self._is_negative(), [self._power()])

    def _power(self) -> Program:
        word, base = self._next, self._atom()
        if not self._take("**", "^"):
            return base
        if isinstance(base, Parameter) and base.name == "e" and "e" not in self._start:
            raise word.error("write exp(...) for a power of e, or list 'e' in start to fit it")
        with self._nested():
            return Power(self._number(base), self._number(self._signed_power()))

    def _atom(self) -> Program:
        word = self._next
        if self._take("("):
            with self._nested():
                inside = self._logic()
            self._expect(")")
            return inside
        if word.kind not in (Kind.NUMBER, Kind.NAME, Kind.QUOTED_NAME):
            raise word.error(f"expected a number, a name or '(', but found {word}")
        self._ahead.pop()
        if word.kind is Kind.NUMBER:
            if math.isinf(float(word.text)):
                raise word.error(f"{word} is too large for floating point")
            return Constant(float(word.text))
        if word.kind is Kind.NAME and self._take("("):
            with self._nested():
                return self._function(word)
        if word.text == "pi":
            return Constant(math.pi)
        named = self._lookup(word) if self._take("[") else self._named(word)
        is_constant = isinstance(named, Parameter | Lookup)
        if is_constant and self._constants.setdefault(word.name, named).code != named.code:
            raise word.error(f"{word} must have the same [category], or none, throughout")
        return named

    def _lookup(self, word: Word) -> Lookup:
        """The rest of `name[category]`."""
        if word.name in self._columns:
            raise word.error(f"{word} is a column, and only a constant has a value for each level")
        inside = self._next
        column = self._columns.get(inside.name)
        if column is None:
            raise inside.error(f"expected the name of a column of categories, but found {inside}")
        if column.type is not Type.CATEGORY:
            raise inside.error(
                f"column {column.name!r} does not hold categories. To use its values as levels,"
                ' convert it with astype("category"), or give it to --category'
            )
        self._ahead.pop()
        self._expect("]")
        value = _finite(self._start.get(word.name, 1.0), word.name)
        return Lookup(Parameter(value, word.name), column)

    def _table(self) -> None:
        """`name = {"label": number, "this" or "that": number, ..., else: number}`."""
        word = self._next
        if not isinstance(lookup := self._constants.get(word.name), Lookup):
            raise word.error(f"expected a constant that has a [category], but found {word}")
        self._ahead.pop()
        self._expect("=")
        self._expect("{")
        listed: dict[str, float] = {}
        while not self._take("else"):
            labels = [self._level(lookup.column).label]
            while self._take("or"):
                labels.append(self._level(lookup.column).label)
            listed |= dict.fromkeys(labels, self._entry())
            self._expect(",")
        value = self._entry()
        self._expect("}")
        values = np.array([listed.get(label, value) for label in lookup.column.levels])
        self._constants[word.name] = lookup.at_values(value, values)

    def _entry(self) -> float:
        self._expect(":")
        sign, word = -1 if self._is_negative() else 1, self._next
        if word.kind is not Kind.NUMBER or math.isinf(float(word.text)):
            raise word.error(f"expected a finite number, but found {word}")
        return sign * float(self._ahead.pop().text)

    def _function(self, word: Word) -> Program:
        name = _ALIASES.get(word.text, word.text)
        if name not in self._functions and name not in _BUILT_IN:
            if self._free:
                return self._free(word, self._arguments())
            known = ", ".join(sorted([*self._functions, *_BUILT_IN]))
            raise word.error(f"{word} is not a function (is a * missing?). They are: {known}")
        if name == "fillna":
            return self._filled(word)
        args = self._arguments()
        if len(args) > 1 and self._functions.get(name) in (minimum, maximum):
            return self._joined(self._functions[name], args)
        wanted = 1 if name in _BUILT_IN else len(self._functions[name].inputs)
        if len(args) != wanted:
            raise word.error(f"{word} takes {wanted} argument{'s' * (wanted > 1)}, not {len(args)}")
        if name == "sqrt":
            return Power(self._number(args[0]), HALF)
        if name == "log10":
            scale = Power(Call(standard.log, (Constant(10),)), MINUS_ONE)
            return Product((self._call(standard.log, args), scale))
        return self._call(self._functions[name], args)

    def _arguments(self) -> list[Program]:
        args = [self._logic()]
        while self._take(","):
            args.append(self._logic())
        self._expect(")")
        return args

    def _filled(self, word: Word) -> Column:
        """The rest of `fillna(column, number)`."""
        misuse = word.error("fillna takes a numeric column and a number")
        column = self._columns.get(self._next.name)
        if column is None or column.type is not Type.NUMBER or self._next.kind is Kind.END:
            raise misuse
        self._ahead.pop()
        self._expect(",")
        fill = canonical_form(self._sum())
        self._expect(")")
        if not isinstance(fill, Constant) or not math.isfinite(fill.value):
            raise misuse
        if not (column.has_gaps and math.isclose(column.fill, fill.value, rel_tol=1e-15)):
            column = copy.copy(column)
            column.fill, column.has_gaps = fill.value, True
            column.positive &= fill.positive
        return self._use(column, word)

    def _named(self, word: Word) -> Program:
        name = word.name
        if name in self._columns:
            return self._use(self._columns[name], word)
        if name in self._start:
            return Parameter(_finite(self._start[name], name), name)
        if (name in self._functions and name not in OPTIONAL) or name in _BUILT_IN:
            raise word.error(f"{word} is a function, so it needs an argument in brackets")
        resembled = _resembled(name, list(self._columns))
        if resembled or word.kind is Kind.QUOTED_NAME:
            hint = f" Did you mean {resembled!r}?" if resembled else ""
            raise word.error(f"there is no column {name!r}.{hint} To fit it, list it in start")
        return Parameter(1.0, name)

    def _use(self, column: Column, word: Word) -> Column:
        first = self._used.setdefault(column.name, column)
        if first is not column and first.fill != column.fill:
            raise word.error(f"column {column.name!r} must be filled in one way throughout")
        return first

    def _level(self, column: Program) -> Level:
        word = self._next
        if not isinstance(column, Column) or column.type is not Type.CATEGORY:
            raise word.error("= compares a category with a label. Give only a formula's right side")
        if word.kind not in (Kind.LABEL, Kind.NUMBER):
            raise word.error(f"expected a label in quotes, but found {word}")
        label = _label_in(self._ahead.pop())
        if label not in column.levels:
            known = ", ".join(map(repr, column.levels[:12])) + ", ..." * (len(column.levels) > 12)
            raise word.error(f"column {column.name!r} has no {label!r}. It has {known}")
        return Level(column, column.levels.index(label))

    def _joined(self, primitive: Primitive, parts: list[Program]) -> Program:
        """A balanced tree, so that a long chain is not a deep one."""
        if len(parts) == 1:
            return parts[0]
        middle = (len(parts) + 1) // 2
        halves = [self._joined(primitive, half) for half in (parts[:middle], parts[middle:])]
        return self._call(primitive, halves)

    def _signed(self, negative: bool, factors: list[Program]) -> Program:
        if negative and isinstance(first := factors[0], Constant):
            factors[0] = Constant(-first.value)
        elif negative:
            factors.insert(0, MINUS_ONE)
        return factors[0] if len(factors) == 1 else Product(tuple(map(self._number, factors)))

    def _call(self, primitive: Primitive, args: list[Program]) -> Call:
        typed = zip(args, primitive.inputs, strict=True)
        args = [self._number(arg) if kind is Type.NUMBER else arg for arg, kind in typed]
        try:
            return Call(primitive, tuple(args))
        except TypeError as mismatch:
            problem = str(mismatch).replace(primitive.name, primitive.operator or primitive.name, 1)
            raise self._next.error(problem) from None

    def _number(self, program: Program) -> Program:
        """The program as an operand of arithmetic, where a condition counts as 1 or 0."""
        if isinstance(program, Column) and program.type is Type.CATEGORY:
            raise self._next.error(
                f"column {program.name!r} holds categories, so it can only be compared with a"
                f" label, as in ({program.name} = {json.dumps(program.levels[0])})"
            )
        return indicator(program) if program.type is Type.BOOLEAN else program

    def _is_negative(self) -> bool:
        negative = False
        while sign := self._take("+", "-"):
            negative ^= sign == "-"
        return negative

    @property
    def _next(self) -> Word:
        return self._ahead[-1]

    def _take(self, *texts: str) -> str:
        """Pass the next word and return it, if it is one of these."""
        return self._ahead.pop().text if self._next.text in texts else ""

    def _expect(self, text: str) -> None:
        if not self._take(text):
            raise self._next.error(f"expected {text!r}, but found {self._next}")

    @contextmanager
    def _nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise self._next.error(f"it is nested more than {MAX_NESTING} deep")
        yield
        self._depth -= 1


def _label_in(word: Word) -> str:
    if not word.text.startswith('"'):
        return word.text.strip("'")
    try:
        return str(json.loads(word.text, strict=False))
    except ValueError:
        raise word.error(f"{word} has a backslash that should be doubled") from None


def _finite(value: float, name: str) -> float:
    if isinstance(value, str) or not math.isfinite(value):
        raise ValueError(f"The starting value of {name!r} must be a finite number, not {value!r}.")
    return float(value)


def _resembled(name: str, columns: list[str]) -> str | None:
    """The column of which a name seems a misspelling.

    A column's name with something added, such as `x0` or `rate_max`, is a usual name for a
    constant, and so is a letter in its other case, as in `N*exp(-n/k)`.
    """
    stem = name.rstrip(string.digits)
    for column in columns:
        if stem != name and stem == column.rstrip(string.digits) != column:
            return column
    folded = {
        column.casefold(): column
        for column in columns
        if len(column) > 1 and not (name.startswith(column) and not name[len(column) :].isalpha())
    }
    close = difflib.get_close_matches(name.casefold(), folded, n=1, cutoff=0.75)
    return folded[close[0]] if close else None
