"""The HTML page on a system of differential equations."""

from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

from polyfunc.dynamics.estimate import SystemEstimate
from polyfunc.dynamics.fit import PathFit
from polyfunc.explain.mathml import MathML, math, sign
from polyfunc.explain.notation import Piece
from polyfunc.export import tables
from polyfunc.export.systems import system_latex, system_text
from polyfunc.inference.present import with_digits
from polyfunc.report import paths
from polyfunc.report.page import bullets, document, html_figure, html_table, section
from polyfunc.stats.constants import constant_names

_CAPTIONS = {
    "paths": "The measurements, and the system's path from the start that fits them best.",
    "phase": "The same paths, without time.",
    "residuals": "Residuals should scatter evenly about zero. A wave in them is a missing term.",
}
_MOST_RIVALS = 4


def system_page(model: Any, rivals: Sequence[Any], fit: PathFit, notes: Sequence[str]) -> str:
    names = ", ".join(state.name for state in model.system_.states[: len(model.system_.fits)])
    return document(names, [_article(model, names, rivals, fit, notes)])


def _article(
    model: Any, names: str, rivals: Sequence[Any], fit: PathFit, notes: Sequence[str]
) -> Iterator[str]:
    system = model.system_
    yield f"<h1>Differential equations for {escape(names)}</h1>"
    yield f'<div class="headline">{_equations(system)}</div>'
    figures = [html_figure(paths.draw(fit, kind), kind, text) for kind, text in _CAPTIONS.items()]
    yield from section("Fit", *figures)
    if len(rivals) > 1:
        shown = [
            f"<p>Probability {probability:.0%}</p>{_equations(each, digits=4)}"
            for each, probability, _ in rivals[:_MOST_RIVALS]
        ]
        yield from section("Rivals", *shown)
    if len(model.coefficients_):
        symbols = {id(node): name for name, node in constant_names(system.program)}
        constants = html_table(tables.coefficients_table(model, MathML()))
        yield from section("Constants", _equations(system, symbols), constants)
    yield from section("How far to trust it", bullets(notes))
    sources = {
        "Text": "\n".join(system_text(system)),
        "LaTeX": system_latex(system),
        "Python": model.to_ode(),
    }
    details = [
        f"<details><summary>{name}</summary><pre>{escape(source)}</pre></details>"
        for name, source in sources.items()
    ]
    yield from section("Use it", *details)


def _equations(
    system: SystemEstimate, symbols: dict[int, str] | None = None, digits: int = 0
) -> str:
    writer, lines = MathML(symbols), []
    d, dt = "<mi>d</mi>", "<mi>d</mi><mi>t</mi>"
    if system.order == 2:
        d, dt = f"<msup>{d}<mn>2</mn></msup>", f"{d}<msup><mi>t</mi><mn>2</mn></msup>"
    for state, side in zip(system.states, system.equations, strict=False):
        above = Piece(d + '<mspace width="0.15em"></mspace>' + writer.name(state.name))
        left = writer.fraction(above, Piece(dt)).text + sign("=")
        parts = writer.parts(with_digits(side, digits) if digits else side)
        lines.append(f'<div class="equation">{math(left, *parts)}</div>')
    return "\n".join(lines)
