"""A model as an SQL expression or, if it reads earlier rows, as a query."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from textwrap import indent
from typing import NoReturn

from polyfunc.classify.rule import Rule
from polyfunc.explain.notation import Binding, Piece, filled_in
from polyfunc.explain.terms import summed
from polyfunc.explain.text import groups_of
from polyfunc.export.cells import Cells
from polyfunc.export.code import Code, can_fail, weights_of
from polyfunc.export.dialects import DIALECTS, Dialect
from polyfunc.export.expressions import Expressions, balanced, in_groups
from polyfunc.export.subject import Subject, wants_probability
from polyfunc.language import optional, standard
from polyfunc.language.canonical import indicator
from polyfunc.language.gaps import Gap
from polyfunc.language.history import Change, Lag, Reading
from polyfunc.language.loops import Element, Fold, Kind, Recurrence
from polyfunc.language.program import (
    ZERO,
    Call,
    Column,
    Level,
    Lookup,
    Number,
    Power,
    Product,
    Program,
    Sum,
)
from polyfunc.language.types import Type

_STEPS = (
    "SELECT CASE WHEN total + bound IS NOT NULL AND term IS NOT NULL THEN n END"
    " FROM (SELECT term, bound, n, #1 AS total, COUNT(*) OVER () AS most FROM turns) AS totals"
    " WHERE total > bound OR total + term IS NULL OR n = most ORDER BY n LIMIT 1"
)
# These can give a finite value for an infinite argument.
_TAMING = (
    *(standard.exp, standard.atan, standard.tanh, standard.greater, standard.less),
    *(optional.minimum, optional.maximum, optional.sign, optional.erf, optional.mod),
)
# These can leave the range of floating point from an ordinary argument.
_EXPLOSIVE = (standard.exp, standard.sinh, standard.cosh, optional.gamma)
_HIGHEST_TAME_POWER = 3


class Sql(Code):
    """Without a `table`, columns are read in place. With one, each is a step of a query."""

    pi, nan = "PI()", "CAST(NULL AS DOUBLE PRECISION)"

    def __init__(self, subject: Subject, dialect: Dialect, table: str | None = None) -> None:
        super().__init__(subject)
        self.dialect, self.table = dialect, table
        self.cells = Cells(dialect, "input." * (table is not None))
        self.expressions = Expressions(dialect)
        self.states: dict[str, tuple[str, str]] = {}
        self._checks: dict[str, None] = {}
        self._infinity_counts = False

    def is_free(self, name: str) -> bool:
        """Names in SQL ignore case."""
        taken = {"series", "moment", "place", "readable", *map(str.lower, self.variables)}
        return name.lower() not in taken

    def label(self, label: str) -> str:
        return self.cells.literal(label)

    def whole(self, number: int) -> Piece:
        return self.magnitude(number)

    def magnitude(self, value: float) -> Piece:
        """Never an integer, which would make a division round."""
        return Piece(self.cells.literal(float(value)))

    def function(self, name: str, args: list[str]) -> str:
        return self._apply(name, *(Piece(arg, Binding.SUM) for arg in args)).text

    def raised(self, base: str, exponent: Piece) -> str:
        return self._apply("power", Piece(base), exponent).text

    def call(self, node: Call, args: list[str]) -> str:
        """Only logic comes here."""
        return f" {node.primitive.operator} ".upper().join(args)

    def piece(self, node: Program) -> Piece:
        if isinstance(node, Sum | Product):
            node = node.with_args(in_groups(node.args, node.with_args))
        return self.expressions.shallow(super().piece(node))

    def fraction(self, above: Piece, below: Piece) -> Piece:
        if self._infinity_counts:
            return self._apply("infinite_quotient", above, below)
        return super().fraction(above, self._apply("divisor", below))

    def _apply(self, operation: str, *args: Piece) -> Piece:
        return self.expressions.apply(operation, *args)

    @contextmanager
    def _keeping_infinity(self, needed: bool) -> Iterator[None]:
        """NULL will do for 1/0, but in `exp(-1/x)` that must be infinity."""
        before = self._infinity_counts
        self._infinity_counts |= needed
        yield
        self._infinity_counts = before

    def _call(self, node: Call) -> Piece:
        primitive, first = node.primitive, node.args[0]
        if primitive in (standard.both, standard.either):
            return super()._call(node)
        if isinstance(first, Column) and isinstance(level := node.args[-1], Level):
            spellings = self.cells.spellings(first, level.label)
            return Piece(f"{self.write(first)} IN ({spellings})", Binding.COMPARISON)
        with self._keeping_infinity(primitive in _TAMING):
            if primitive.operator:
                sides = [self._comparable(arg).text for arg in node.args]
                return Piece(f" {primitive.operator} ".join(sides), Binding.COMPARISON)
            args = [self.piece(arg) for arg in node.args]
        is_infinite_log = primitive is standard.log and self._infinity_counts
        return self._apply("infinite_log" if is_infinite_log else primitive.name, *args)

    def _comparable(self, node: Program) -> Piece:
        """With NULL for NaN, which a database that has it counts as the greatest number."""
        return self._apply("comparable", self.piece(node)) if node.args else self.piece(node)

    def _term(self, term: Program) -> tuple[bool, Piece]:
        if not (isinstance(term, Product | Power) and self._may_raise(term)):
            return super()._term(term)
        above: list[Piece] = []
        below: list[Piece] = []
        for factor in term.args if isinstance(term, Product) else (term,):
            if isinstance(factor, Power):
                self._add_power(factor, above, below)
            else:
                above.append(self.piece(factor))
        top = self._reduce("wide_product", above or [self.whole(1)])
        if not below:
            return False, top
        return False, self._apply("wide_quotient", top, self._reduce("wide_product", below))

    def _add_magnitude(self, number: Number, above: list[Piece], below: list[Piece]) -> None:
        above += [self.magnitude(abs(number.value))] * (abs(number.value) != 1)

    def _add_power(self, factor: Power, above: list[Piece], below: list[Piece]) -> None:
        power = factor.exponent.value if isinstance(factor.exponent, Number) else 0.0
        with self._keeping_infinity(power <= 0):
            base, exponent = map(self.piece, factor.args)
        if power == 0 or (power != -1 and self._may_raise(factor)):
            above.append(self._apply("any_power", base, exponent))
        else:
            (above if power > 0 else below).append(self._fixed_power(base, abs(power)))

    def _fixed_power(self, base: Piece, power: float) -> Piece:
        if power == 0.5:
            return self.root(base)
        if power.is_integer():
            return self._power(base, self.magnitude(power))
        return self._apply("root", base, self.magnitude(power))

    def _may_raise(self, program: Program) -> bool:
        return self.dialect.raises_on_overflow and any(map(_is_explosive, program.nodes()))

    def _reduce(self, operation: str, pieces: Sequence[Piece]) -> Piece:
        return balanced(lambda a, b: self._apply(operation, a, b), pieces)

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
            default = ", 1 = 1" * (column.type is Type.BOOLEAN)
            value = f"LAG({self._input(how.source)}, {how.steps}{default}) OVER series"
        else:
            value = self._input(column)
        if self.table is None:
            return Piece(value)
        name = self.step(column.index, column.name, value).text
        return Piece(f"history.{self.cells.identifier(name)}")

    def _lookup(self, node: Lookup) -> Piece:
        cell, literal = self.write(node.column), self.cells.literal
        listed = {
            value: ", ".join(self.cells.spellings(node.column, label) for label in labels)
            for value, labels in groups_of(node).items()
        }
        cases = "".join(
            f"\n  WHEN {cell} IN ({own}) THEN {literal(v)}" for v, own in listed.items()
        )
        other = literal(node.value)
        return Piece(f"(CASE{cases}\n  ELSE {other} END)" if cases else f"({other})")

    def _input(self, column: Column) -> str:
        field = self.subject.field(column)
        if isinstance(column, Gap):
            return self.cells.is_empty(field)
        value = self.cells.value(field, column.fill if self.subject.is_filled(column) else None)
        if (check := self.cells.is_readable(field)) is None:
            return value
        self._checks[check] = None
        return value if self.table is None else f"CASE WHEN {check} THEN {value} END"

    @property
    def _is_readable(self) -> str:
        """Whether every cell that has been written so far is."""
        return "\n  AND ".join(in_groups(list(self._checks), lambda run: f"({' AND '.join(run)})"))

    def _fold(self, fold: Fold) -> Piece:
        kind, terms = fold.kind, tuple(fold.unroll(fold.body))
        if kind is Kind.CHANGE:
            last, first = (self.bound(self.piece(terms[k]), Binding.PRODUCT) for k in (-1, 0))
            return Piece(f"{last} - {first}", Binding.SUM)
        if kind is Kind.COUNT:
            return self.piece(Sum(tuple(map(indicator, terms))))
        if kind in (Kind.SUM, Kind.PRODUCT):
            return self.piece((Sum if kind is Kind.SUM else Product)(terms))
        with self._keeping_infinity(True):
            if kind is Kind.STEPS:
                return self._steps_until(terms, fold.args[1])
            pieces = [self._comparable(term) for term in terms]
        extreme = self._reduce("max" if kind in (Kind.MAX, Kind.ARGMAX) else "min", pieces)
        if kind in (Kind.MAX, Kind.MIN):
            return extreme
        candidate = self.dialect.operations["candidate"]
        candidates = (filled_in(candidate, [p.text, str(n)]) for n, p in enumerate(pieces, 1))
        place = self._apply("place_of", extreme, Piece("\n  ".join(candidates)))
        return Piece(f"{self.whole(fold.turns.start).text} + {place.text}", Binding.SUM)

    def _steps_until(self, terms: Sequence[Program], bound: Program) -> Piece:
        limit = self._comparable(bound).text
        rows = ",\n".join(
            f"  ({self.whole(n).text}, {self.write(term)}, {limit})"
            for n, term in enumerate(terms, 1)
        )
        total = self._apply("comparable", Piece("SUM(term) OVER (ORDER BY n)"))
        select = filled_in(_STEPS, [total.text])
        return Piece(f"(WITH turns(n, term, bound) AS (VALUES\n{rows}\n) {select})")

    def _recurrence(self, node: Recurrence) -> Piece:
        source = self.write(node.args[0])
        kept, gain = map(self.cells.literal, weights_of(node))
        state = self.cells.identifier(self.variable(node, "state"))
        self.states[state] = source, f"COALESCE({kept}*states.{state} + {gain}*{source}, {source})"
        return Piece(f"states.{state}")

    def _finite(self, program: Program) -> Piece:
        return self._apply("finite", self.piece(program))

    def _rule(self, rule: Rule) -> str:
        """NULL on a row on which it is undefined."""
        classes = [self.cells.literal(label) for label in self.subject.classes]
        checks, answers = self.subject.checks(rule), [classes[k] for k in rule.outcomes]
        if not rule.is_cascade:
            scores = [self._finite(score) for score in checks]
            cases = (f"WHEN {s.text} THEN {a}" for s, a in zip(scores, answers, strict=True))
            best = self._reduce("max", scores).text
            return "\n  ".join([f"CASE {best}", *cases, "ELSE NULL\nEND"])
        lines = []
        for check, test, answer in zip(checks, rule.programs, answers, strict=False):
            if can_fail(check):
                lines.append(f"WHEN {self._finite(check).text} IS NULL THEN NULL")
            lines.append(f"WHEN {self.write(test)} THEN {answer}")
        return "\n  ".join(["CASE", *lines, f"ELSE {answers[-1]}\nEND"]) if lines else answers[-1]

    def expression(self, answer: Program | Rule) -> str:
        """NULL on a row with a cell that cannot be read, which a comparison would take as false."""
        value = self._rule(answer) if isinstance(answer, Rule) else self._finite(answer).text
        value = self.expressions.complete(value)
        if not self._checks:
            return value
        is_readable = self._is_readable if self.table is None else "history.readable = 1"
        return f"CASE WHEN {is_readable}\nTHEN {value}\nEND"

    def query(self, answers: Mapping[str, Program | Rule]) -> str:
        """A series' group, time and these answers, with the steps and states that those need."""
        structure, group = self.subject.structure, self.subject.group_by
        quoted = self.cells.identifier
        assert structure and structure.time and self.table is not None
        time, order = self.subject.field(structure.time).name, self._input(structure.time)
        results = [f"{self.expression(each)} AS {name}" for name, each in answers.items()]
        series = "0" if group is None else self.cells.cell(group)
        partition = f"PARTITION BY {series}" * (group is not None)
        columns = [
            f"{series} AS series",
            f"{self.cells.cell(time)} AS moment",
            "ROW_NUMBER() OVER series AS place",
            f"MIN(CASE WHEN {self._is_readable} THEN 1 ELSE 0 END) OVER ({partition}) AS readable",
            *(f"{value} AS {quoted(name)}" for name, value in self.steps.items()),
        ]
        parts = [
            "history AS (\n  SELECT\n    " + ",\n    ".join(columns) + "\n"
            f"  FROM {quoted(self.table)} AS input\n"
            f"  WINDOW series AS ({f'{partition} ORDER BY {order}'.lstrip()})\n)"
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
        outputs = [f"history.series AS {quoted(group)}"] if group is not None else []
        outputs += [f"history.moment AS {quoted(time)}", *results]
        return (
            f"WITH {'RECURSIVE ' * bool(self.states)}" + ", ".join(parts) + "\n"
            "SELECT\n  " + ",\n  ".join(outputs) + f"\nFROM {joined}\n"
            "ORDER BY history.series, history.place"
        )


def to_sql(
    subject: Subject, table: str, dialect: str = "sqlite", output: str = "prediction"
) -> str:
    if dialect not in DIALECTS:
        raise ValueError(f"dialect must be one of {list(DIALECTS)}, not {dialect!r}.")
    words = DIALECTS[dialect]
    answers = _answers(subject, output, Cells(words))
    if not any(_reads_other_rows(node) for each in subject.programs for node in each.nodes()):
        written = {name: Sql(subject, words).expression(each) for name, each in answers.items()}
        named = [f"{text} AS {name}" for name, text in written.items()]
        return ",\n".join(named if len(written) > 1 else written.values())
    if table.lower() in ("history", "states"):
        raise ValueError(f"The query has a table named {table!r} of its own. Give yours a view.")
    return Sql(subject, words, table).query(answers)


def _answers(subject: Subject, output: str, cells: Cells) -> dict[str, Program | Rule]:
    """By the names of their columns."""
    if not wants_probability(output):
        return {"prediction": subject.computed}
    # An infinite score would give a probability of 0 or 1, and times zero it gives none.
    checks = [Product((ZERO, c)) for c in subject.checks(subject.probable_rule) if can_fail(c)]
    programs = [summed([share, *checks]) for share in subject.probabilities]
    if len(programs) == 2:
        return {"probability": programs[1]}
    names = (cells.identifier(f"probability_{label}") for label in subject.labels)
    return dict(zip(names, programs, strict=True))


def _reads_other_rows(node: Program) -> bool:
    if isinstance(node, Element):
        return node.vector.is_window
    is_computed = isinstance(node, Column) and isinstance(node.definition, Lag | Change)
    return is_computed or isinstance(node, Recurrence)


def _is_explosive(node: Program) -> bool:
    if isinstance(node, Power):
        exponent = node.exponent
        return not isinstance(exponent, Number) or abs(exponent.value) > _HIGHEST_TAME_POWER
    if isinstance(node, Call):
        return node.primitive in _EXPLOSIVE or not node.primitive.built_in
    return isinstance(node, Recurrence) or (isinstance(node, Fold) and node.kind is Kind.PRODUCT)


def _no_sql(name: str) -> ValueError:
    return ValueError(
        f"The formula uses your primitive {name!r}, which cannot be written in SQL."
        " to_python() takes it as an argument."
    )
