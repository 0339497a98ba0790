"""A whole model as typeset mathematics."""

from collections.abc import Mapping
from html import escape

from polyfunc.classify.rule import Rule
from polyfunc.classify.writing import rule_latex, rule_text
from polyfunc.explain.latex import Latex, to_latex
from polyfunc.explain.mathml import MathML, math, sign
from polyfunc.explain.notation import Notation, Piece
from polyfunc.explain.terms import text_by_terms
from polyfunc.explain.text import Text
from polyfunc.export.subject import Subject


def formula_latex(subject: Subject) -> str:
    answer = subject.answer
    return rule_latex(answer, subject.labels) if isinstance(answer, Rule) else to_latex(answer)


def equation_latex(subject: Subject) -> str:
    return f"{_left_side(subject, Latex())} = {formula_latex(subject)}"


def equation_html(subject: Subject, symbols: Mapping[int, str] | None = None) -> str:
    """A long sum is plain text with a term to a line, which can wrap where mathematics cannot."""
    writer, answer = MathML(symbols), subject.answer
    if subject.is_long_sum:
        text = (
            rule_text(answer, subject.labels, symbols, by_terms=True)
            if isinstance(answer, Rule)
            else text_by_terms(answer, symbols)
        )
        lines = f"{_left_side(subject, Text())} = {text}".split("\n")
        written = "".join(f"<div>{escape(line)}</div>" for line in lines)
        style = "font-family: monospace; white-space: pre-wrap"  # a notebook has no style sheet
        return f'<div class="terms" style="{style}">{written}</div>'
    left = _left_side(subject, writer) + sign("=")
    if not isinstance(answer, Rule):
        return f'<div class="equation">{math(left, *writer.parts(answer))}</div>'
    names = [math(writer.label(subject.labels[outcome])) for outcome in answer.outcomes]
    formulas = [math(*writer.parts(program)) for program in answer.programs]
    if answer.is_cascade:
        tests = [f"{'else ' * (k > 0)}if {test}" for k, test in enumerate(formulas)]
        formulas, lead = [*tests, "otherwise" if tests else "always"], ""
    else:
        lead = " the class with the highest score"
    rows = "".join(
        f'<tr><td>{name}</td><td style="text-align: left">{formula}</td></tr>'
        for name, formula in zip(names, formulas, strict=True)
    )
    return f'<div class="equation">{math(left)}{lead}<table class="cases">{rows}</table></div>'


def _left_side(subject: Subject, notation: Notation) -> str:
    target = notation.name(subject.target)
    if not (subject.is_rate and subject.structure and subject.structure.time):
        return target
    return notation.change("rate", Piece(target), notation.write(subject.structure.time)).text
