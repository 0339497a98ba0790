"""A verbal account of a model: what it computes, what that implies, and how it treats gaps."""

import math
from collections.abc import Iterator
from itertools import chain

from polyfunc.classify.rule import Rule
from polyfunc.data.values import MISSING_LEVEL
from polyfunc.explain.words import Words
from polyfunc.export.code import can_fail
from polyfunc.export.drivers import drivers
from polyfunc.export.subject import Subject
from polyfunc.language import standard
from polyfunc.language.canonical import is_call, terms_of
from polyfunc.language.gaps import Gap
from polyfunc.language.program import (
    Column,
    Number,
    Power,
    Product,
    Program,
    columns_of,
    lookups_of,
)
from polyfunc.language.types import Type

_WORDS = Words()
_MOST_GAP_RULES = 12
_NO_VALUE = {
    False: "Where a formula has no value, there is no answer.",
    True: "Where a formula has no value, predict warns and gives the commonest class.",
}


def to_words(subject: Subject) -> str:
    return "\n\n".join(filter(None, [*account(subject), "\n".join(gap_rules(subject))]))


def account(subject: Subject) -> Iterator[str]:
    """Paragraphs on what the model computes."""
    answer = subject.answer
    is_measured = any(subject.effects)
    if not isinstance(answer, Rule):
        return drivers(subject) if subject.is_model and is_measured else _formula(subject, answer)
    is_plain = all(len(score.form.terms) < 2 for score in subject.scores)
    if is_plain or not is_measured:
        return _rule(subject, answer)
    return chain(drivers(subject), [_decision(subject, answer)])


def gap_rules(subject: Subject, every_input: bool = True) -> list[str]:
    """What becomes of missing inputs, unseen categories, and rows outside a rule's domain.

    Without `every_input`, it speaks only of those that had gaps in training.
    """
    filled = [
        column
        for column in subject.inputs
        if subject.is_filled(column) and not isinstance(column, Gap)
    ]
    rules = [
        f"Where {_WORDS.name(column.name)} is missing, it counts as {_fill(subject, column)}."
        for column in filled
        if column.has_gaps
    ]
    whole = [column for column in filled if not column.has_gaps]
    if every_input and whole:
        rules.append(_unexpected_gaps(whole))
    lookups = [node for program in subject.programs for node in lookups_of(program)]
    is_pooled = bool(lookups) and not (subject.is_model or subject.classes)
    if is_pooled:
        values = ", ".join(f"{_WORDS.name(node.name)} = {node.value:.4g}" for node in lookups)
        category = _WORDS.name(lookups[0].column.name)
        rules.append(f"A level of {category} that training did not see gets {values}.")
    nodes = (node for program in subject.programs for node in program.nodes())
    has_tests = not is_pooled or any(node.type is Type.CATEGORY for node in nodes)
    if has_tests and any(column.type is Type.CATEGORY for column in filled):
        rules.append("A category that training did not see equals none of those named.")
    answer = subject.answer
    if isinstance(answer, Rule) and any(can_fail(branch.score) for branch in answer.branches):
        rules.append(_NO_VALUE[answer.is_version_1])
    return rules


def _unexpected_gaps(columns: list[Column]) -> str:
    """One sentence for all the inputs that had no gaps in training."""
    if len(columns) > _MOST_GAP_RULES:
        return "An input that had no gaps in training counts as its median, should it be missing."
    fills = ", ".join(f"{_WORDS.name(column.name)} as {_stand_in(column)}" for column in columns)
    return f"An input that had no gaps in training is filled in, should it be missing: {fills}."


def _stand_in(column: Column) -> str:
    if column.type is Type.CATEGORY:
        return f'the category "{MISSING_LEVEL}"'
    return str(bool(column.fill)).lower() if column.type is Type.BOOLEAN else f"{column.fill:g}"


def _fill(subject: Subject, column: Column) -> str:
    why = ", its commoner value" if column.type is Type.BOOLEAN else ", its median"
    is_learned = not column.levels and column.fill == subject.field(column).column.fill
    return _stand_in(column) + why * is_learned


def _formula(subject: Subject, program: Program) -> Iterator[str]:
    target = "The rate of change of " * subject.is_rate + _WORDS.name(subject.target)
    if not columns_of(program):
        yield f"{target} is {_WORDS.write(program)}, whatever the inputs."
        return
    yield f"{target} is {_WORDS.write(program)}."
    effects = [_effect(program, column) for column in columns_of(program)]
    is_series = subject.structure is not None and subject.structure.time is not None
    if any(effects) and not is_series:  # in a series, one input cannot move without its lags
        lead = "With the other inputs fixed, " if len(effects) > 1 else "So "
        yield lead + "; ".join(filter(None, effects)) + "."


def _effect(program: Program, column: Column) -> str | None:
    """What an input does, where that is the same for all values of all the inputs."""
    is_plain = type(column) is Column and not column.definition and column.type is Type.NUMBER
    if not is_plain or list(program.nodes()).count(column) > 1:
        return None
    name = _WORDS.name(column.name)
    if (slope := _slope(program, column)) is not None:
        return f"each unit of {name} {'adds' if slope > 0 else 'takes away'} {abs(slope):.4g}"
    for factor in _factors(program):
        base, exponent = factor.args if isinstance(factor, Power) else (factor, None)
        if column in _factors(base) and (exponent is None or isinstance(exponent, Number)):
            power = 1.0 if exponent is None else exponent.value
            return f"doubling {name} {_scaling(power * math.log(2))}"
        if is_call(factor, standard.exp) and (rate := _slope(factor.args[0], column)):
            return f"each unit of {name} {_scaling(rate)}"
    return None


def _scaling(logarithm: float) -> str:
    if abs(logarithm) < math.log(1.01):
        percent = 100 * abs(math.expm1(logarithm))
        return f"{'raises' if logarithm > 0 else 'lowers'} it by {percent:.3g}%"
    factor = (
        f"{math.exp(abs(logarithm)):.4g}" if abs(logarithm) < 100 else f"e**{abs(logarithm):.4g}"
    )
    return f"{'multiplies' if logarithm > 0 else 'divides'} it by {factor}"


def _factors(program: Program) -> tuple[Program, ...]:
    return program.args if isinstance(program, Product) else (program,)


def _slope(program: Program, column: Column) -> float | None:
    """The coefficient of the term that is a multiple of this column, if there is one."""
    for term in terms_of(program):
        numbers = [factor.value for factor in _factors(term) if isinstance(factor, Number)]
        if column in _factors(term) and len(numbers) == len(_factors(term)) - 1:
            return math.prod(numbers)
    return None


def _rule(subject: Subject, rule: Rule) -> Iterator[str]:
    target = _WORDS.name(subject.target)
    names = [_WORDS.label(subject.labels[outcome]) for outcome in rule.outcomes]
    phrases = list(zip(names, map(_WORDS.write, rule.programs), strict=False))
    if not phrases:
        yield f"{target} is {names[0]}, whatever the inputs."
    elif rule.is_cascade:
        tests = [f"it is {name} if {test}." for name, test in phrases]
        yield "\nOtherwise ".join(
            [target + tests[0].removeprefix("it"), *tests[1:], f"it is {names[-1]}."]
        )
    else:
        scores = [f"- {name} scores {score}." for name, score in phrases]
        yield "\n".join([f"{target} is the class with the highest score:", *scores])


def _decision(subject: Subject, rule: Rule) -> str:
    """When each class is the answer."""
    if not rule.is_cascade:
        return "The answer is the class with the highest score."
    names = [_WORDS.label(subject.labels[outcome]) for outcome in rule.outcomes]
    cases = [
        f"{name} where its chance is above {100 * branch.least_chance:.3g}%"
        if branch.has_cut
        else f"{name} if {_WORDS.write(test)}"
        for name, branch, test in zip(names, rule.branches, rule.programs, strict=False)
    ]
    return f"The answer is {', otherwise '.join(cases)}, and otherwise {names[-1]}."
