"""A rule as text, LaTeX and sympy."""

from collections.abc import Mapping, Sequence

lazy import sympy

from polyfunc.classify.rule import Rule
from polyfunc.explain.latex import Latex
from polyfunc.explain.text import Text
lazy from polyfunc.explain.functions import testable
lazy from polyfunc.explain.symbolic import to_sympy


def rule_text(rule: Rule, labels: Sequence[str], symbols: Mapping[int, str] | None = None) -> str:
    """One line for each class that can be the answer."""
    text = Text(symbols)
    names = [text.label(labels[outcome]) for outcome in rule.outcomes]
    formulas = [text.write(program) for program in rule.programs]
    if not rule.is_cascade:
        scores = [f"  {name}: {formula}" for name, formula in zip(names, formulas, strict=True)]
        return "\n".join(["the largest of", *scores])
    tests = [f"{name} if {formula}" for name, formula in zip(names, formulas, strict=False)]
    return "\nelse ".join([*tests, names[-1]])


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
    return table if rule.is_cascade else rf"\operatorname{{argmax}} {table}"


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
