"""A model as the source of a function that needs only NumPy."""

import builtins
import inspect
import keyword
import re
from collections.abc import Callable
from textwrap import indent
from typing import Any

from polyfunc.classify.rule import Rule
from polyfunc.data.kinds import Kind as ColumnKind
from polyfunc.data.values import MISSING_LEVEL
from polyfunc.explain.notation import Piece, decimal, filled_in
from polyfunc.export import runtime
from polyfunc.export.code import Code, can_fail, numeric_spellings, plain_label, weights_of
from polyfunc.export.subject import Subject, wants_probability
from polyfunc.language import standard
from polyfunc.language.gaps import Gap
from polyfunc.language.history import Change, Lag, Reading
from polyfunc.language.loops import Element, Fold, Kind, Recurrence, Vector
from polyfunc.language.program import Call, Column, Lookup, Program
from polyfunc.language.types import Type

_FOLDS = {
    Kind.SUM: "np.sum(#1, axis=0)",
    Kind.COUNT: "np.sum(#1, axis=0, dtype=float)",
    Kind.PRODUCT: "np.prod(#1, axis=0)",
    Kind.MAX: "np.max(#1, axis=0)",
    Kind.MIN: "np.min(#1, axis=0)",
    Kind.ARGMAX: "_position(np.argmax, #1, #2)",
    Kind.ARGMIN: "_position(np.argmin, #1, #2)",
    Kind.STEPS: "_steps_until(#1, #3)",
    Kind.CHANGE: "np.subtract(*(#1)[[-1, 0]])",
}
_HELPERS = dict(inspect.getmembers(runtime, inspect.isfunction))
_RESERVED = ["np", "datetime", "X", "rows", "value", "scores", "classes", "answers"]


class Python(Code):
    pi, nan = "np.pi", "np.nan"

    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        self.parameters: dict[str, None] = {}
        self._turns = range(0)

    def is_free(self, name: str) -> bool:
        return not (keyword.iskeyword(name) or name in _RESERVED or hasattr(builtins, name))

    def label(self, label: str) -> str:
        return repr(label)

    def name(self, name: str) -> str:
        """Only a loop's place is written by its name."""
        return f"np.arange({self._turns.start + 1.0}, {self._turns.stop + 1})[:, None]"

    def magnitude(self, value: float) -> Piece:
        return Piece(decimal(value))

    def raised(self, base: str, exponent: Piece) -> str:
        if not exponent.text.isdigit():
            return f"_power({base}, {exponent.text})"
        return f"{base}**{exponent.text}"

    def function(self, name: str, args: list[str]) -> str:
        return f"np.{name}({', '.join(args)})"

    def call(self, node: Call, args: list[str]) -> str:
        primitive = node.primitive
        if primitive is standard.choose:  # powers of an array of integers would wrap around
            args = [arg + ".0" * bool(re.fullmatch(r"-?\d+", arg)) for arg in args]
        if primitive.numpy:
            return filled_in(primitive.numpy, args)
        if primitive.operator:
            return f" {primitive.operator} ".join(args)
        return self.function(primitive.name, args)

    def _opaque(self, node: Call) -> Piece:
        args = ", ".join(map(self.write, node.args))
        value = f"_apply({self._parameter(node.primitive)}, {args})"
        return Piece(f"({value} != 0)" if node.type is Type.BOOLEAN else value)

    def _parameter(self, primitive: Any) -> str:
        name = self.variable(primitive, primitive.name)
        self.parameters[name] = None
        return name

    def _column(self, column: Column) -> Piece:
        how = column.definition
        if isinstance(column, Element):
            start, stop = self._turns.start - column.back, self._turns.stop - column.back
            span = "" if stop - start == len(column.vector) else f"[{start}:{stop}]"
            return Piece(self._vector(column.vector) + span)
        if isinstance(how, Lag):
            value = f"_lag({self.write(how.source)}, {how.steps}, {self._series()})"
        elif isinstance(how, Change):
            value = self.write(how.program)
        else:
            value = self._reading(column, how) if how else self._input(column)
        value += " != 0" * (column.type is Type.BOOLEAN)
        hint = column.name if how or isinstance(column, Gap) else self.subject.field(column).name
        return self.step(column.index, hint, value)

    def _lookup(self, node: Lookup) -> Piece:
        values = f"_look_up({self.write(node.column)}, {node.table!r}, {node.value!r})"
        return self.step(("lookup", node.name), node.name, values)

    def _cells(self, name: str) -> str:
        if self.subject.by_name:
            return f"X[{name!r}]"
        return f"X[:, {self.subject.schema.headers.index(name)}]"

    def _input(self, column: Column) -> str:
        field = self.subject.field(column)
        cells = self._cells(field.name)
        if isinstance(column, Gap):
            return f"np.array([_is_missing(cell) for cell in {cells}])"
        if field.kind is ColumnKind.CATEGORY:
            spellings = numeric_spellings(column.levels)
            aliases = f", aliases={spellings!r}" * bool(spellings)
            return f"_labels({cells}, missing={MISSING_LEVEL!r}{aliases})"
        if field.kind is ColumnKind.DATE:
            cells = f"_days({cells}, since={field.origin!r})"
        if field.kind is ColumnKind.DURATION:
            cells = f"_seconds({cells})"
        fill = f", missing={decimal(column.fill)}" * self.subject.is_filled(column)
        return f"_numbers({cells}{fill})"

    def _reading(self, column: Column, how: Reading) -> str:
        names = self.subject.schema.headers
        table = "X" if self.subject.by_name else f"dict(zip({names!r}, X.T))"
        rows = f"{self._vector(how.vector)}.T.copy()" if how.vector else f"_records({table})"
        values = f"_read({self._parameter(how.reader)}, {rows})"
        if column.type is Type.CATEGORY:
            return f"np.array([str(label) for label in {values}])"
        return f"_numbers({values})"

    def _vector(self, vector: Vector) -> str:
        elements = ", ".join(map(self.write, vector.columns))
        hint = vector.name + " window" * vector.is_window
        return self.step(vector, hint, f"np.array([{elements}])").text

    def _series(self) -> str:
        structure, group = self.subject.structure, self.subject.group_by
        assert structure and structure.time
        groups = "" if group is None else f", _labels({self._cells(group)}, missing='')"
        return self.step("series", "series", f"_series({self.write(structure.time)}{groups})").text

    def _fold(self, fold: Fold) -> Piece:
        outer, self._turns = self._turns, fold.turns
        body, *bound = map(self.write, fold.args)
        self._turns = outer
        return Piece(filled_in(_FOLDS[fold.kind], [body, str(fold.turns.start + 1), *bound]))

    def _recurrence(self, node: Recurrence) -> Piece:
        source, (kept, gain) = self.write(node.args[0]), weights_of(node)
        return Piece(f"_recur({source}, {kept!r}, {gain!r}, {self._series()})")

    def formula(self, program: Program) -> list[str]:
        return [
            f"value = np.broadcast_to({self.write(program)}, rows)",
            "return np.where(np.isfinite(value), value, np.nan)",
        ]

    def rule(self, rule: Rule) -> list[str]:
        """A row on which it is undefined gets None."""
        subject, checks = self.subject, self.subject.checks(rule)
        classes = f"classes = np.array({[plain_label(label) for label in subject.classes]!r})"
        if not rule.is_cascade:
            return [
                classes,
                *self._scores(checks),
                f"answers = np.array({_indices(rule.outcomes)})[scores.argmax(axis=0)]",
                "answers[~np.isfinite(scores).all(axis=0)] = -1",
                "return _classes_at(answers, classes)",
            ]
        lines = [classes, f"answers = np.full(rows, {rule.outcomes[-1]})"]
        lines += ["# Each test overrules those above it."] * (len(rule.programs) > 1)
        for outcome, test, check in reversed(
            list(zip(rule.outcomes, rule.programs, checks, strict=False))
        ):
            lines.append(f"answers[{self.write(test)}] = {outcome}")
            if can_fail(check):
                lines.append(f"answers[~np.isfinite({self.write(check)})] = -1")
        return [*lines, "return _classes_at(answers, classes)"]

    def probabilities(self, rule: Rule) -> list[str]:
        """A column for each class, as `predict_proba` has."""
        odds = [self.subject.guarded(branch.log_odds) for branch in rule.branches]
        outcomes = _indices([branch.outcome for branch in rule.branches])
        tests, count = len(rule.programs) * rule.is_cascade, len(self.subject.classes)
        return [
            f"# The columns are those of {list(map(plain_label, self.subject.classes))!r}.",
            *self._scores(odds),
            f"return _probabilities(scores, {outcomes}, tests={tests}, classes={count})",
        ]

    def _scores(self, scores: list[Program]) -> list[str]:
        lines = [f"scores[{k}] = {self.write(score)}" for k, score in enumerate(scores)]
        return [f"scores = np.empty(({len(scores)}, rows))", *lines]


def to_python(subject: Subject, output: str = "prediction") -> str:
    writer, answer = Python(subject), subject.computed
    if wants_probability(output):
        ending = writer.probabilities(subject.probable_rule)
    else:
        ending = writer.rule(answer) if isinstance(answer, Rule) else writer.formula(answer)
    if subject.by_name:
        table = "a DataFrame, or a dict of columns"
        opening = [
            "X = {str(label): X[label] for label in getattr(X, 'columns', X)}",
            "rows = len(next(iter(X.values())))",
        ]
    else:
        table = "a 2-D array with the training columns in order"
        opening = ["X = np.asarray(X)", "rows = len(X)"]
    body = [
        f'"""The model\'s answer for each row of X, which is {table}."""',
        *opening,
        *(f"{name} = {value}" for name, value in writer.steps.items()),
        *ending,
    ]
    function = (
        f"@np.errstate(all='ignore')\ndef predict({', '.join(['X', *writer.parameters])}):\n"
        + indent("\n".join(body), "    ")
        + "\n"
    )
    helpers = [inspect.getsource(helper) for helper in helpers_of(function)]
    modules = [name for name in ("datetime", "math") if f"{name}." in "".join(helpers)]
    imports = "".join(f"import {name}\n" for name in modules) + "\n" * bool(modules)
    return "\n\n".join([imports + "import numpy as np\n", function, *helpers])


def _indices(outcomes: list[int]) -> list[int]:
    return list(map(int, outcomes))


def helpers_of(source: str) -> list[Callable[..., Any]]:
    """The helpers that some code calls, directly or not."""
    names = [name for name in re.findall(r"(?<!def )\b(_\w+)\(", source) if name in _HELPERS]
    found: dict[Callable[..., Any], None] = {}
    for helper in (_HELPERS[name] for name in dict.fromkeys(names)):
        found |= dict.fromkeys([helper, *helpers_of(inspect.getsource(helper))])
    return list(found)
