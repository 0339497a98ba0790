"""A model as SQL: SQLite's dialect, kept to standard SQL wherever that means the same."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from textwrap import indent
from typing import Any, NoReturn

from polyfunc.classify.rule import Rule
from polyfunc.data.kinds import Kind as ColumnKind
from polyfunc.data.values import MISSING_LEVEL
from polyfunc.explain.notation import Binding, Piece, filled_in
from polyfunc.export.code import Code, can_fail, numeric_spellings, plain_label, weights_of
from polyfunc.export.subject import Subject
from polyfunc.language import standard
from polyfunc.language.history import Change, Lag, Reading
from polyfunc.language.loops import Element, Fold, Kind, Recurrence
from polyfunc.language.program import Call, Column, Level, Number, Power, Program
from polyfunc.language.types import Type

_FINITE = "ABS(#1) < 1e308"
_CONSTANT = re.compile(r"([\d.*/]|PI\(\))+")
_RECIPROCAL = ", -1)"  # the end of a POWER that is infinite at zero
# POWER gives 1 for inf**0 and for 1**inf, which have no value in a formula.
_STRICT_POWER = (
    "CASE WHEN #1 = 0 OR #1 < 0 AND #2 = ROUND(#2) THEN POWER(#1, #2) ELSE EXP(#2*LN(#1)) END"
)
_SECONDS = (
    "CASE WHEN INSTR(#1, ':') THEN (1 - 2*(#1 LIKE '-%'))*(3600*ABS(CAST(#1 AS INTEGER))"
    " + 60*SUBSTR(#1, INSTR(#1, ':') + 1, 2) + SUBSTR(#1, INSTR(#1, ':') + 4)) ELSE #1 END"
)
_FOLDS = {
    Kind.MAX: "SELECT term FROM turns ORDER BY term DESC NULLS FIRST",
    Kind.MIN: "SELECT term FROM turns ORDER BY term NULLS FIRST",
    Kind.ARGMAX: "SELECT CASE WHEN term IS NOT NULL THEN i END FROM turns"
    " ORDER BY term DESC NULLS FIRST, i",
    Kind.ARGMIN: "SELECT CASE WHEN term IS NOT NULL THEN i END FROM turns"
    " ORDER BY term NULLS FIRST, i",
    Kind.STEPS: "SELECT CASE WHEN term + bound IS NOT NULL THEN n END"
    " FROM (SELECT term, bound, SUM(1.0) OVER (ORDER BY i) AS n, COUNT(*) OVER () AS most,"
    " SUM(term) OVER (ORDER BY i) AS total FROM turns) AS totals"
    " WHERE total > bound OR term IS NULL OR n = most ORDER BY n",
}
# These give a finite value for an infinite argument, and these the reverse.
_TAMING = (standard.exp, standard.atan, standard.tanh, standard.greater, standard.less)
_EXPLOSIVE = (standard.exp, standard.sinh, standard.cosh, standard.atanh)
_HIGHEST_TAME_POWER = 3
_LONGEST_CHAIN = 32  # SQLite limits the depth of an expression


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: Any) -> str:
    value = plain_label(value)
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else repr(value).upper()


class Sql(Code):
    """Without a `table`, columns are read in place. With one, each is a step of a query."""

    pi, nan = "PI()", "NULL"

    def __init__(self, subject: Subject, table: str | None) -> None:
        super().__init__(subject)
        self.table = table
        self.states: dict[str, tuple[str, str]] = {}
        self._infinity_counts = self._may_be_infinite = False

    def is_free(self, name: str) -> bool:
        """Names in SQL ignore case."""
        return name.lower() not in {"series", "moment", "place", *map(str.lower, self.variables)}

    def label(self, label: str) -> str:
        return literal(label)

    def whole(self, number: int) -> Piece:
        return self.magnitude(number)

    def magnitude(self, value: float) -> Piece:
        """Never an integer, which would make a division round."""
        return Piece(repr(float(value)))

    def function(self, name: str, args: list[str]) -> str:
        return f"{name.upper()}({', '.join(args)})"

    def raised(self, base: str, exponent: Piece) -> str:
        args = [base, self.bound(exponent, Binding.ATOM)]
        if _RECIPROCAL in base + exponent.text and not _CONSTANT.fullmatch(exponent.text):
            return filled_in(_STRICT_POWER, args)
        return self.function("power", [base, exponent.text])

    def fraction(self, above: Piece, below: Piece) -> Piece:
        if _CONSTANT.fullmatch(below.text):
            return super().fraction(above, below)
        if not self._infinity_counts:
            return super().fraction(above, Piece(f"NULLIF({below.text}, 0)"))
        self._may_be_infinite = True
        return self.product([above, Piece(f"POWER({below.text}, -1)")])

    def call(self, node: Call, args: list[str]) -> str:
        primitive = node.primitive
        self._may_be_infinite |= primitive in _EXPLOSIVE
        if primitive is standard.log and self._infinity_counts:
            self._may_be_infinite = True
            return filled_in("CASE WHEN #1 = 0 THEN -POWER(ABS(#1), -1) ELSE LN(#1) END", args)
        if primitive is standard.equals and len(stored := _stored_forms(*node.args)) > 1:
            return f"{args[0]} IN ({', '.join(map(literal, stored))})"
        if primitive.sql:
            return filled_in(primitive.sql, args)
        if primitive.operator:
            return f" {primitive.operator.upper()} ".join(args)
        return self.function(primitive.name, args)

    @contextmanager
    def _keeping_infinity(self, needed: bool) -> Iterator[None]:
        """SQL has NULL for 1/0, but in `exp(-1/x)` that must be infinity."""
        before = self._infinity_counts
        self._infinity_counts |= needed
        yield
        self._infinity_counts = before

    def _call(self, node: Call) -> Piece:
        with self._keeping_infinity(node.primitive in _TAMING):
            return super()._call(node)

    def _add_power(self, factor: Power, above: list[Piece], below: list[Piece]) -> None:
        exponent = factor.exponent.value if isinstance(factor.exponent, Number) else None
        self._may_be_infinite |= exponent is None or exponent > _HIGHEST_TAME_POWER
        with self._keeping_infinity(exponent is None or exponent < 0):
            super()._add_power(factor, above, below)

    def _opaque(self, node: Call) -> NoReturn:
        raise _no_sql(node.primitive.name)

    def _column(self, column: Column) -> Piece:
        how = column.definition
        if isinstance(how, Reading):
            raise _no_sql(how.reader.name)
        if isinstance(how, Change):
            return self.piece(how.program)
        if isinstance(how, Lag):
            # The engine counts a boolean that has no history as true.
            default = ", 1" * (column.type is Type.BOOLEAN)
            value = f"LAG({self._input(how.source)}, {how.steps}{default}) OVER series"
        else:
            value = self._input(column)
        if self.table is not None:
            value = "history." + identifier(self.step(column.index, column.name, value).text)
        return Piece(f"({value} = 1)" if column.type is Type.BOOLEAN else value)

    def _cell(self, name: str) -> str:
        return "input." * (self.table is not None) + identifier(name)

    def _input(self, column: Column) -> str:
        field = self.subject.field(column)
        cell = self._cell(field.name)
        if field.kind is ColumnKind.CATEGORY:
            return f"COALESCE(CAST({cell} AS TEXT), {literal(MISSING_LEVEL)})"
        if field.kind is ColumnKind.BOOLEAN:
            return f"COALESCE(CAST({cell} AS INTEGER), {column.fill:g})"
        if field.kind is ColumnKind.DATE:
            # Rounding to milliseconds removes the error of so large a number of days.
            days = f"JULIANDAY({cell}) - JULIANDAY({literal(field.origin)})"
            value = f"(ROUND(864e5*({days}))/864e5)"
        else:
            number = filled_in(_SECONDS, [cell]) if field.kind is ColumnKind.DURATION else cell
            value = f"CAST({number} AS DOUBLE PRECISION)"
        return f"COALESCE({value}, {column.fill!r})" if self.subject.is_filled(column) else value

    def _fold(self, fold: Fold) -> Piece:
        with self._keeping_infinity(fold.kind in _FOLDS):
            terms = [self.piece(term) for term in fold.unroll(fold.body)]
        if fold.kind is Kind.CHANGE:
            return self._chain(self.minus, [terms[-1], terms[0]])
        if fold.kind is Kind.COUNT:
            terms = [Piece(f"CASE WHEN {term.text} THEN 1.0 ELSE 0.0 END") for term in terms]
        if fold.kind not in _FOLDS:
            return self._chain(self.times if fold.kind is Kind.PRODUCT else self.plus, terms)
        bound = [self.write(arg) for arg in fold.args[1:]]
        rows = [(f"{i}.0", term.text, *bound) for i, term in enumerate(terms, fold.turns.start + 1)]
        return Piece(_first_of(f"turns(i, term{', bound' * len(bound)})", rows, _FOLDS[fold.kind]))

    def _chain(self, sign: str, pieces: list[Piece]) -> Piece:
        if len(pieces) > _LONGEST_CHAIN:
            half = len(pieces) // 2
            pieces = [self._chain(sign, pieces[:half]), self._chain(sign, pieces[half:])]
        return Piece(self.brackets(sign.join(self.bound(each, Binding.PRODUCT) for each in pieces)))

    def _recurrence(self, node: Recurrence) -> Piece:
        source, (kept, gain) = self.write(node.args[0]), weights_of(node)
        state = self.variable(node, "state")
        self.states[state] = (
            source,
            f"COALESCE({kept!r}*states.{state} + {gain!r}*{source}, {source})",
        )
        return Piece(f"states.{state}")

    def formula(self, program: Program) -> str:
        value = self.write(program)
        if self._may_be_infinite:
            return f"CASE WHEN {filled_in(_FINITE, [value])}\n  THEN {value}\nEND"
        return value

    def rule(self, rule: Rule) -> str:
        classes = [literal(label) for label in self.subject.classes]
        fallback = classes[self.subject.fallback]
        if not rule.is_cascade:
            scores = zip(rule.outcomes, map(self.formula, rule.programs), strict=True)
            return _first_of(
                "scores(place, answer, score)",
                [(str(k), classes[outcome], score) for k, (outcome, score) in enumerate(scores)],
                f"SELECT CASE WHEN score IS NULL THEN {fallback} ELSE answer END FROM scores"
                " ORDER BY score DESC NULLS FIRST, place",
            )
        lines = []
        for branch, test in zip(rule.branches, rule.programs, strict=False):
            if can_fail(branch.score):
                is_finite = filled_in(_FINITE, [self.write(branch.score)])
                lines.append(f"  WHEN NOT COALESCE({is_finite}, 1 = 0) THEN {fallback}")
            lines.append(f"  WHEN {self.write(test)} THEN {classes[branch.outcome]}")
        last = classes[rule.outcomes[-1]]
        return "\n".join(["CASE", *lines, f"  ELSE {last}", "END"]) if lines else last

    def query(self, value: str) -> str:
        """A series' group, time and prediction, with the steps and states that `value` needs."""
        structure, group = self.subject.structure, self.subject.group_by
        assert structure and structure.time and self.table is not None
        time = self.subject.field(structure.time).name
        series = "0" if group is None else self._cell(group)
        partition = f"PARTITION BY {series} " * (group is not None)
        columns = [
            f"{series} AS series",
            f"{self._cell(time)} AS moment",
            "ROW_NUMBER() OVER series AS place",
            *(f"{value} AS {identifier(name)}" for name, value in self.steps.items()),
        ]
        parts = [
            "history AS (\n  SELECT\n    " + ",\n    ".join(columns) + "\n"
            f"  FROM {identifier(self.table)} AS input\n"
            f"  WINDOW series AS ({partition}ORDER BY {self._input(structure.time)})\n)"
        ]
        joined = "history"
        if self.states:
            starts, updates = (", ".join(each) for each in zip(*self.states.values(), strict=True))
            join = "states JOIN history ON history.series = states.series"
            joined = f"{join} AND history.place = states.place"
            recursion = (
                f"SELECT history.series, history.place, {starts} FROM history"
                " WHERE history.place = 1\n"
                f"UNION ALL\nSELECT history.series, history.place, {updates}\nFROM {joined} + 1"
            )
            names = ", ".join(self.states)
            parts.append(f"states(series, place, {names}) AS (\n{indent(recursion, '  ')}\n)")
        outputs = [f"history.series AS {identifier(group)}"] if group is not None else []
        outputs += [f"history.moment AS {identifier(time)}", f"{value} AS prediction"]
        return (
            f"WITH {'RECURSIVE ' * bool(self.states)}" + ", ".join(parts) + "\n"
            "SELECT\n  " + ",\n  ".join(outputs) + f"\nFROM {joined}\n"
            "ORDER BY history.series, history.place"
        )


def to_sql(subject: Subject, table: str) -> str:
    answer = subject.computed
    if isinstance(answer, Rule):
        return Sql(subject, None).rule(answer)
    if not any(map(_reads_other_rows, answer.nodes())):
        return Sql(subject, None).formula(answer)
    if table.lower() in ("history", "states"):
        raise ValueError(f"The query has a table named {table!r} of its own. Give yours a view.")
    writer = Sql(subject, table)
    return writer.query(writer.formula(answer))


def _reads_other_rows(node: Program) -> bool:
    if isinstance(node, Element):
        return node.vector.is_window
    is_computed = isinstance(node, Column) and isinstance(node.definition, Lag | Change)
    return is_computed or isinstance(node, Recurrence)


def _first_of(header: str, rows: Sequence[Sequence[str]], select: str) -> str:
    values = ",\n".join(f"  ({', '.join(row)})" for row in rows)
    return f"(WITH {header} AS (VALUES\n{values}\n) {select} LIMIT 1)"


def _stored_forms(column: Program, level: Program) -> list[str]:
    """A category's label, and the other texts that a database may hold it as: 2.0 for 2."""
    if not (isinstance(column, Column) and isinstance(level, Level)):
        return []
    others = {"True": ["1", "true"], "False": ["0", "false"]}.get(level.label, [])
    others += [form for form, label in numeric_spellings(column).items() if label == level.label]
    return [level.label, *(other for other in others if other not in column.levels)]


def _no_sql(name: str) -> ValueError:
    return ValueError(
        f"The formula uses your primitive {name!r}, which cannot be written in SQL."
        " to_python() takes it as an argument."
    )
