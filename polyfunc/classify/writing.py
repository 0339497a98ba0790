"""A rule as text, LaTeX and sympy."""

from collections.abc import Mapping, Sequence
from functools import partial

lazy import sympy

from polyfunc.classify.rule import Rule
from polyfunc.explain.latex import Latex
from polyfunc.explain.terms import term_lines
from polyfunc.explain.text import Text
from polyfunc.language import standard
from polyfunc.language.canonical import is_call
from polyfunc.language.program import Program
lazy from polyfunc.explain.functions import testable
lazy from polyfunc.explain.symbolic import to_sympy

_ONE_LINE = 80  # characters of a sum that is read at a glance


def rule_text(
    rule: Rule,
    labels: Sequence[str],
    symbols: Mapping[int, str] | None = None,
    by_terms: bool = False,
) -> str:
    """A line for each class that can be the answer or, `by_terms`, for each term of a long sum."""
    text = Text(symbols)
    names = [text.label(labels[outcome]) for outcome in rule.outcomes]
    tables = "" if symbols else text.tables(rule.programs, "\n")
    write = partial(_by_terms, text=text, depth=2 - rule.is_cascade) if by_terms else text.write
    pairs = list(zip(names, map(write, rule.programs), strict=False))
    if not rule.is_cascade:
        return (
            "\n".join(["the largest of", *(f"  {name}: {each}" for name, each in pairs)]) + tables
        )
    return "\nelse ".join([*(f"{name} if {test}" for name, test in pairs), names[-1]]) + tables


def odds_text(rule: Rule, labels: Sequence[str]) -> str:
    """The formulas that determine its probabilities."""
    text, tests = Text(), len(rule.programs) * rule.is_cascade
    lines = []
    for place, branch in enumerate(rule.branches):
        name, formula = text.label(labels[branch.outcome]), _by_terms(branch.log_odds, text)
        if place < tests:
            given = ", if it is none of those above" * bool(place)
            lines.append(f"log-odds of {name}{given} = {formula}")
        elif len(rule.branches) > tests + 1:
            lines.append(f"log-weight of {name} = {formula}")
    return "\n".join(lines) + text.tables(rule.programs, "\n")


def _by_terms(program: Program, text: Text, depth: int = 1) -> str:
    """A score, or a test that compares one with a threshold."""
    whole, space = text.write(program), "\n" + "  " * depth
    if len(whole) <= _ONE_LINE:
        return whole
    if is_call(program, standard.greater) or is_call(program, standard.less):
        score, cut = program.args
        sign = ">" if is_call(program, standard.greater) else "<"
        return space.join([*term_lines(score, text), f"{sign} {text.write(cut)}"])
    return space.join(term_lines(program, text))


def rule_latex(rule: Rule, labels: Sequence[str]) -> str:
    latex = Latex()
    names = [latex.label(labels[outcome]) for outcome in rule.outcomes]
    formulas = [latex.write(program) for program in rule.programs]
    if not formulas:
        return names[0]
    if rule.is_cascade:
        formulas = [rf"\text{{{'else ' * (k > 0)}if }} {f}" for k, f in enumerate(formulas)]
        formulas.append(r"\text{otherwise}")
    lines = r" \\ ".join(f"{name} & {f}" for name, f in zip(names, formulas, strict=True))
    table = rf"\left\{{\begin{{array}}{{ll}} {lines} \end{{array}}\right."
    return r"\operatorname{argmax} " * (not rule.is_cascade) + table + latex.tables(rule.programs)


def rule_sympy(rule: Rule) -> sympy.Expr:
    """A piecewise expression whose value is the index of the class."""
    tests = formulas = [testable(to_sympy(program)) for program in rule.programs]
    if not rule.is_cascade:
        # With formulas on both sides, sympy can go on swapping them for ever.
        tests = [
            sympy.And(*[score - rival >= 0 for rival in formulas[k + 1 :]])
            for k, score in enumerate(formulas[:-1])
        ]
    return sympy.Piecewise(*zip(rule.outcomes, [*tests, True], strict=True))
