"""What drives a model, in which direction and by how much, in a few plain sentences."""

import math
from collections.abc import Iterator

import numpy as np

from polyfunc.data.cells import first_few
from polyfunc.data.kinds import Kind
from polyfunc.explain.words import Words
from polyfunc.export.subject import Score, Subject
from polyfunc.fitting.evaluation import evaluate
from polyfunc.inference.effects import Effect
from polyfunc.language import standard
from polyfunc.language.canonical import is_call
from polyfunc.language.gaps import Gap
from polyfunc.language.loops import Element, Loop
from polyfunc.language.program import Column, Number, Program, columns_of
from polyfunc.language.types import Type

_WORDS = Words()
_MOST_SENTENCES, _MOST_SCORES, _MOST_NAMES, _MOST_LEVELS = 5, 6, 6, 3


def drivers(subject: Subject) -> Iterator[str]:
    """A paragraph for each score that has terms."""
    scores = [score for score in subject.scores if score.form.terms]
    count = _MOST_SENTENCES if len(scores) == 1 else 3
    for score in scores[:_MOST_SCORES]:
        yield "\n".join(_paragraph(subject, score, count))
    if more := len(scores[_MOST_SCORES:]):
        yield f"The terms of the other {more} classes are in terms_."


def _paragraph(subject: Subject, score: Score, count: int) -> Iterator[str]:
    ranked, target = score.ranked(), _WORDS.name(subject.target)
    names = list(dict.fromkeys(_name(c) for term, _ in ranked for c in columns_of(term)))
    if subject.classes:
        outcome = _WORDS.label(str(score.label))
        topic, quantity = f"The odds that {target} is {outcome}{score.against} depend", "the odds"
    else:
        topic, quantity = "The rate of change of " * subject.is_rate + f"{target} depends", target
        quantity = (
            "its odds" if score.form.link == "logit" else "it" if subject.is_rate else quantity
        )
    yield f"{topic} {'mostly ' * (len(names) > 3)}on {_listed(names[:3])}."
    for term, effect in ranked[:count]:
        yield f"- {_sentence(subject, score, term, effect, quantity)}"
    if rest := ranked[count:]:
        others = list(dict.fromkeys(_name(c) for term, _ in rest for c in columns_of(term)))
        read = _listed(others) if len(others) <= _MOST_NAMES else first_few(others, _MOST_NAMES)
        lead = "One smaller term reads" if len(rest) == 1 else f"{len(rest)} smaller terms read"
        yield f"{lead} {read}."


def _sentence(subject: Subject, score: Score, term: Program, effect: Effect, quantity: str) -> str:
    columns = columns_of(term)
    multiplies = bool(subject.classes) or score.form.link != "identity"
    does = _change(effect.change, quantity, multiplies)
    if any(isinstance(n, Loop | Element) for n in term.nodes()):
        return f"From its usual least to its most, {_WORDS.write(term)} {does}."
    if len(columns) > 1:
        states = [state_of(subject, c, value) for c, value in zip(columns, effect.end, strict=True)]
        return f"Where {_listed(states)}, their joint effect {does}, against its usual least."
    (column,), (start,), (end,) = columns, effect.start, effect.end
    if isinstance(column, Gap):
        return f"A missing {_name(column)} {does}."
    if column.type is Type.BOOLEAN:
        return f"{_name(column)} being true {does}."
    if column.levels:
        low, high = (_like_levels(column, term, code) for code in (start, end))
        return f"{_name(column)} being {high}, and not {low}, {does}."
    if is_call(term, standard.choose) and isinstance(term.args[1], Number):
        does = _change(score.slope * term.args[1].value, quantity, multiplies)
        return f"Where {_WORDS.write(term.args[0])}, that {does}."
    first, last = (_value(subject, column, value) for value in (start, end))
    return (
        f"Raising {_name(column)} from {first} to {last} {does}{_turn(column, term, start, end)}."
    )


def _change(change: float, quantity: str, multiplies: bool) -> str:
    if not multiplies:
        return f"{'raises' if change > 0 else 'lowers'} {quantity} by {_number(abs(change))}"
    if abs(change) < math.log(2):
        percent = _number(100 * abs(math.expm1(change)), 2)
        return f"{'raises' if change > 0 else 'lowers'} {quantity} by {percent}%"
    factor = _number(math.exp(abs(change)), 2) if abs(change) < math.log(1e6) else "over a million"
    return f"{'multiplies' if change > 0 else 'divides'} {quantity} by {factor}"


def _turn(column: Column, term: Program, start: float, end: float) -> str:
    """Whether the term goes the other way outside these values."""
    step = (end - start) / 20
    table = np.zeros((column.index + 1, 4))
    table[column.index] = start - step, start, end, end + step
    before, across, after = np.diff(evaluate(term, table))
    sides = ["below"] * bool(before * across < 0) + ["above"] * bool(after * across < 0)
    return f"; {' and '.join(sides)} that, it works the other way" * bool(sides)


def _like_levels(column: Column, term: Program, code: float) -> str:
    table = np.zeros((column.index + 1, len(column.levels)))
    table[column.index] = range(len(column.levels))
    values = evaluate(term, table)
    alike = [_WORDS.label(column.levels[k]) for k in np.flatnonzero(values == values[int(code)])]
    more = len(alike) - _MOST_LEVELS
    shown = [*alike[:_MOST_LEVELS], f"{more} like levels"] if more > 1 else alike
    return " or ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def state_of(subject: Subject, column: Column, value: float) -> str:
    if isinstance(column, Gap):
        return f"{_name(column)} is {'missing' if value else 'known'}"
    return f"{_name(column)} is {_value(subject, column, value)}"


def _value(subject: Subject, column: Column, value: float) -> str:
    if column.levels:
        return _WORDS.label(column.levels[int(value)])
    if column.type is Type.BOOLEAN:
        return str(bool(value)).lower()
    if not column.definition and (field := subject.field(column)).kind is Kind.DATE:
        return str(field.decode(np.array([value]))[0].date())
    return str(int(value)) if value.is_integer() and abs(value) < 1e4 else _number(value)


def _number(value: float, digits: int = 3) -> str:
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:,.0f}" if 10 ** (digits - 1) <= abs(rounded) < 1e12 else f"{rounded:g}"


def _name(column: Column) -> str:
    source = column.source if isinstance(column, Gap) else column
    return _WORDS.write(source) if source.definition else _WORDS.name(source.name)


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
