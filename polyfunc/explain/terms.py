"""A formula as a sum of terms on a link, and as text with one term to a line."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from polyfunc.explain.text import Text
from polyfunc.language import standard
from polyfunc.language.canonical import is_call, terms_of
from polyfunc.language.program import (
    MINUS_ONE,
    ONE,
    Call,
    Number,
    Power,
    Product,
    Program,
    Sum,
    columns_of,
)
from polyfunc.language.types import Type
from polyfunc.settings import settings

INVERSES = {"identity": np.asarray, "log": np.exp, "logit": special.expit}


class Additive(NamedTuple):
    """A formula that is the inverse of its `link`, applied to `constant` plus its `terms`."""

    link: str
    terms: list[Program]
    constant: Program | None


def linked(score: Program, link: str) -> Program:
    """The inverse link of a score."""
    if link == "logit":
        odds_against = Call(standard.exp, (Product((MINUS_ONE, score)),))
        return Power(Sum((ONE, odds_against)), MINUS_ONE)
    return Call(standard.exp, (score,)) if link == "log" else score


def additive_form(program: Program) -> Additive:
    """Neighboring addends that read just the same column are one curve, while that stays short."""
    link, score = unlinked(program)
    runs: list[list[Program]] = []
    numbers = []
    for addend in terms_of(score):
        if not columns_of(addend):
            numbers.append(addend)
        elif runs and _is_one_curve(Sum((*runs[-1], addend))):
            runs[-1].append(addend)
        else:
            runs.append([addend])
    return Additive(link, list(map(summed, runs)), summed(numbers) if numbers else None)


def summed(addends: Sequence[Program]) -> Program:
    return addends[0] if len(addends) == 1 else Sum(tuple(addends))


def _is_one_curve(total: Program) -> bool:
    return len(columns_of(total)) == 1 and total.size <= settings.prices.longest


def unlinked(program: Program) -> tuple[str, Program]:
    """The inverse of `linked`: a link, and the score."""
    if is_call(program, standard.exp):
        return "log", program.args[0]
    if isinstance(program, Power) and program.base.args[:1] == (ONE,):
        inner = program.base.args[-1].args
        if inner and inner[0].args and linked(inner[0].args[-1], "logit") == program:
            return "logit", inner[0].args[-1]
    return "identity", program


def term_lines(score: Program, text: Text) -> list[str]:
    """Each term of a sum, and last its constant. All but the first begin with their sign."""
    _, terms, constant = additive_form(Sum(terms_of(score)))
    written = [text.write(term) for term in (*terms, *filter(None, [constant]))]
    signed = [f"- {line[1:]}" if line.startswith("-") else f"+ {line}" for line in written]
    return [written[0], *signed[1:]]


def text_by_terms(program: Program, symbols: Mapping[int, str] | None = None) -> str:
    """As `to_text` writes it, but for line breaks."""
    text, (link, score) = Text(symbols), unlinked(program)
    if isinstance(score, Number):
        return text.write(program)
    body = "\n  ".join(term_lines(score, text))
    frame = {"identity": "{}", "log": "exp(\n  {}\n)", "logit": "1/(1 + exp(-(\n  {}\n)))"}[link]
    return frame.format(body) + ("" if symbols else text.tables([program], "\n"))


def is_straight(score: Program) -> bool:
    """Whether each addend is at most a constant times a column, or one for some levels."""

    def is_bent(node: Program) -> bool:
        is_function = isinstance(node, Call) and node.args[0].type is Type.NUMBER
        return is_function or isinstance(node, Power)

    has_products = any(len(columns_of(addend)) > 1 for addend in terms_of(score))
    return not (has_products or any(map(is_bent, score.nodes())))
