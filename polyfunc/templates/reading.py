"""Read the user's template, and refuse one that no search could fill."""

from collections.abc import Mapping

from polyfunc.language.lexer import Word
from polyfunc.language.optional import OPTIONAL
from polyfunc.language.parser import parse
from polyfunc.language.program import (
    ONE,
    Column,
    Program,
    columns_of,
)
from polyfunc.language.rules import Rules
from polyfunc.language.standard import STANDARD
from polyfunc.language.template import Part, Slot, Template, formals_for, values_in
from polyfunc.language.types import Type
from polyfunc.model.pooling import check_lookups


def read_template(
    text: str, columns: list[Column], rules: Rules, aliases: Mapping[str, Column]
) -> Template:
    """Any unknown function in the text is a free one. Each part begins as 1."""
    functions = (*STANDARD, *rules.primitives)
    known = {*OPTIONAL, "sqrt", "ln", "log10", *(function.name for function in functions)}

    def slot(word: Word, args: list[Program]) -> Slot:
        if word.text in {*aliases, *(column.name for column in columns)}:
            raise word.error(f"{word} is a column, so it cannot be a function (is a * missing?)")
        if word.text.lower() in known:
            raise word.error(f"write {word.text.lower()!r}, or give the free function another name")
        _check_arguments(word, args, columns)
        return Slot(word.text, tuple(args))

    skeleton = parse(text, columns, None, functions, aliases, free=slot)
    check_lookups(skeleton)
    calls: dict[str, list[Slot]] = {}
    for node in skeleton.nodes():
        if isinstance(node, Slot):
            calls.setdefault(node.name, []).append(node)
    _check_calls(skeleton, calls)
    _check_rules(skeleton, columns, rules)
    return Template(skeleton, {name: Part(formals_for(own), ONE) for name, own in calls.items()})


def _check_arguments(word: Word, args: list[Program], columns: list[Column]) -> None:
    for place, arg in enumerate(args):
        if any(isinstance(node, Slot) for node in arg.nodes()):
            raise word.error(f"{word} has a free function in its arguments, which it may not")
        if not columns_of(arg):
            names = ", ".join(column.name for column in columns[:12]) + ", ..." * (
                len(columns) > 12
            )
            raise word.error(f"argument {place + 1} of {word} reads no column. They are: {names}")
        if arg in args[:place]:
            raise word.error(f"{word} is given the same argument twice")


def _check_calls(skeleton: Program, calls: Mapping[str, list[Slot]]) -> None:
    if not calls:
        raise ValueError(
            "The template has no free function, such as f(x). To fit the constants of a whole"
            " formula, use fit_formula (on the command line, polyfunc fit)."
        )
    if skeleton.type is not Type.NUMBER:
        raise ValueError(f"The template must give a number, not a {skeleton.type.value}.")
    for name, own in calls.items():
        if name in values_in(skeleton):
            raise ValueError(f"The template has {name!r} both as a function and as a constant.")
        if len({tuple((a.type, getattr(a, "levels", ())) for a in c.args) for c in own}) > 1:
            raise ValueError(f"Every call of {name!r} needs the same number and kind of arguments.")
    for node in skeleton.nodes():
        if node.type is Type.BOOLEAN and any(isinstance(each, Slot) for each in node.nodes()):
            raise ValueError("A free function cannot stand in a condition, which has no slope.")


def _check_rules(skeleton: Program, columns: list[Column], rules: Rules) -> None:
    if skeleton.size > rules.max_size:
        raise ValueError(f"The template has size {skeleton.size}, over max_size={rules.max_size}.")
    asked = rules.restrictions
    if asked and (asked.missing_from(skeleton) or not asked.admit_part(skeleton)):
        raise ValueError(
            "The template breaks the constraints: it lacks a required column, or has an excluded"
            " one or a forbidden nesting."
        )
    if not set(map(id, columns_of(skeleton))) <= set(map(id, columns)):
        raise ValueError("A search fills the gaps in columns itself: leave fillna out.")
