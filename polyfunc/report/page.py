"""One self-contained HTML page on a model: no script, and nothing to fetch."""

import base64
import io
from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from polyfunc.classify.rule import UNDEFINED, Rule
from polyfunc.explain.mathml import MathML, math
from polyfunc.export import tables
from polyfunc.export.python import to_python
from polyfunc.export.sql import to_sql
from polyfunc.export.subject import Subject
from polyfunc.export.terms import terms_table
from polyfunc.export.words import account, gap_rules
from polyfunc.fitting.evaluation import evaluate
from polyfunc.inference.present import with_digits
from polyfunc.language.program import Sum
from polyfunc.model.candidate import GUESS
from polyfunc.report import chances, plots
from polyfunc.report.canvas import MOST_POINTS, Picture
from polyfunc.report.equation import equation_html, equation_latex
from polyfunc.report.rows import Rows, variables
from polyfunc.report.terms import MOST_TERMS
from polyfunc.stats.constants import constant_names

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_HELD = "Each input varies while the others stay at their medians or commonest values."
_FORMULA_CAPTIONS = {
    "fit": "The observed values, and the formula with its 95% bands, which allow for any rivals.",
    "residuals": "Residuals should scatter evenly about zero (left), and follow the line if the"
    " noise is normal (right).",
    "effects": f"{_HELD} Dots are the curve plus each row's residual.",
    "terms": f"What each term adds, against its mean, the most important first (at most"
    f" {MOST_TERMS}). Ticks mark rows. A label such as “a +2” stands for three like levels.",
    "front": "More size always buys some accuracy. The chosen formula is ringed.",
    "derivation": "Each step names the change that led from the formula above it.",
    "null": "The whole fit was repeated on shuffled targets. A real finding lies to their left.",
}
_RULE_CAPTIONS = _FORMULA_CAPTIONS | {
    "fit": "The rows that reach each test, stacked by their true class.",
    "effects": _HELD,
}
_UNDECIDED = (
    "The data do not decide the form. Other formulas fit about as well, and may part from this one"
    " where there are no rows. They are listed under Rivals."
)
_ON_RIVALS = (
    "A probability weighs a formula's fit against its length, among the formulas that the search"
    " tried. The bands in the plots allow for them all."
)
_ON_TERMS = (
    "Importance is the standard deviation of a term over the training rows. Its effect is its"
    " change between typical extremes. A p-value takes the terms for given, so it flatters those"
    " that were picked from many."
)
_ON_CHANCES = (
    "On {}: how well the probabilities rank (left), and whether they come true, in tenths of the"
    " rows (right)."
)
_MOST_COLUMNS, _MOST_RIVALS = 40, 6
_BREAK = "<wbr>"  # where a formula in a table may continue on the next line


def page(models: Sequence[tuple[Any, Subject]], X: Any, y: Any) -> str:
    """With several models, `y` has a column for each."""
    targets = [y] if len(models) == 1 else _targets(y, [subject for _, subject in models])
    articles = [
        _article(model, Rows.read(model, subject, X, target))
        for (model, subject), target in zip(models, targets, strict=True)
    ]
    return document(", ".join(subject.target for _, subject in models), articles)


def document(title: str, parts: Sequence[Iterator[str]]) -> str:
    articles = ["\n".join(["<article>", *lines, "</article>"]) for lines in parts]
    style = files("polyfunc.report").joinpath("page.css").read_text("utf-8")
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)} · polyfunc</title>\n<style>\n{style}</style>\n</head>\n<body>\n"
        + "\n".join(articles)
        + "\n<footer>Made with polyfunc.</footer>\n</body>\n</html>\n"
    )


def _targets(y: Any, subjects: list[Subject]) -> list[Any]:
    names = [subject.target for subject in subjects]
    if set(names) <= set(getattr(y, "columns", [])):
        return [y[name] for name in names]
    return list(np.asarray(y).T)


def _article(model: Any, rows: Rows) -> Iterator[str]:
    subject, writer = rows.subject, MathML()
    is_rule = isinstance(subject.answer, Rule)

    def figure(kind: str) -> str:
        if plots.obstacle(model, subject, kind):
            return ""
        caption = (_RULE_CAPTIONS if is_rule else _FORMULA_CAPTIONS)[kind]
        if (
            not is_rule
            and kind in ("fit", "residuals", "effects")
            and len(rows.target) > MOST_POINTS
        ):
            caption += f" At most {MOST_POINTS:,} rows are drawn in a panel."
        return _figure(model, kind, rows, caption)

    is_sum = is_rule or subject.is_model
    kind = "rule" if is_rule else "model" if subject.is_model else "formula"
    headline = f'<div class="headline">{equation_html(subject)}</div>'
    yield f"<h1>A {kind} for {escape(rows.target_name)}</h1>"
    if is_sum:
        yield from map(_words, account(subject))
        yield from (f'<p class="doubt">{escape(line)}</p>' for line in _warnings(model))
        yield from (_facts(model, rows), figure("terms"))
        odds = model._on_probabilities() if is_rule else []
        lines = (f'<p class="words">{escape(line)}</p>' for line in odds)
        yield from section(f"The {kind}", headline, *lines, _terms(subject, writer))
    else:
        yield from (headline, _facts(model, rows), *_verdict(model), *map(_words, account(subject)))
    if is_rule:
        yield from section("Probabilities", _chances(model, rows))
    yield from section(
        "Fit", figure("fit"), _confusion(model, rows) if is_rule else figure("residuals")
    )
    if not is_rule and len(model._rivals()) > 1:
        yield from section("Rivals", _rivals(model, writer), f"<p>{_ON_RIVALS}</p>")
    if len(model.coefficients_) and not subject.is_long_sum:
        names = constant_names(Sum(tuple(subject.programs)))
        template = equation_html(subject, {id(node): name for name, node in names})
        yield from section(
            "Constants", template, html_table(tables.coefficients_table(model, writer))
        )
    yield from section("How far to trust it", bullets(_cautions(model)), figure("null"))
    if not subject.is_long_sum and (is_rule or len(variables(subject.programs)) > 1):
        yield from section("Effect of each input", figure("effects"))
    if hasattr(model, "front_") and len(model.front_) > 1:
        if is_sum:
            yield from section("Accuracy against size", figure("front"))
        else:
            front = tables.front_table(model, writer, lambda p: _BREAK.join(writer.parts(p)))
            yield from section("Accuracy against size", figure("front"), html_table(front))
            yield from section("How it was found", figure("derivation"))
    yield from section("Data", _columns(model.columns_, subject), bullets(gap_rules(subject)))
    yield from section("Use it", *_sources(model, subject))


def section(title: str, *parts: str) -> Iterator[str]:
    if any(parts):
        yield from (f"<h2>{title}</h2>", *filter(None, parts))


def _words(paragraph: str) -> str:
    """Its lines that begin with a dash become a list."""
    runs = groupby(paragraph.split("\n"), key=lambda line: line.startswith("- "))
    return "".join(
        bullets([line.removeprefix("- ") for line in lines])
        if is_list
        else f'<p class="words">{escape("\n".join(lines))}</p>'
        for is_list, lines in runs
    )


def _warnings(model: Any) -> list[str]:
    return model._unanswered() if hasattr(model, "rule_") else []


def _terms(subject: Subject, writer: MathML) -> str:
    table = terms_table(subject)
    if table["importance"].isna().all():
        return ""
    lines = [
        [
            str(name),
            *(
                tables.number(v, 2 if k == "p" else 3, writer) if k != "class" else str(v)
                for k, v in row.items()
            ),
        ]
        for name, row in zip(table.index, table.to_dict("records"), strict=True)
    ]
    header = [
        "Term",
        *(name if name == "p" else name.replace("_", " ").capitalize() for name in table),
    ]
    sides = "l" + "".join("l" if name == "class" else "r" for name in table)
    return html_table(tables.Table(header, sides, lines)) + f'<p class="note">{_ON_TERMS}</p>'


def _chances(model: Any, rows: Rows) -> str:
    """On the held-out rows, if the fit had any."""
    is_held_out = bool(model.fitted_.held_out.curves)
    if not (is_held_out or len(np.unique(rows.target[rows.target >= 0])) > 1):
        return ""
    picture = Picture(layout="constrained")
    chances.both(picture, model, None if is_held_out else rows)
    where = "held-out rows" if is_held_out else "the rows shown"
    return html_figure(picture, "ROC curve and calibration", _ON_CHANCES.format(where))


def _facts(model: Any, rows: Rows) -> str:
    answer = rows.subject.answer
    if isinstance(answer, Rule):
        facts = {"training accuracy": f"{model.training_accuracy_:.1%}"}
        if (held_out := model.fitted_.held_out).rows:
            facts["held-out accuracy"] = f"{held_out.accuracy:.1%}"
        if held_out.curves:
            facts |= {
                "majority baseline": f"{held_out.majority:.1%}",
                "held-out AUC": f"{held_out.auc:.3f}",
                "held-out log loss": f"{held_out.log_loss:.3g}",
                "baseline log loss": f"{held_out.majority_log_loss:.3g}",
            }
        facts |= {"operations": str(answer.complexity), "rows shown": f"{len(rows.target):,}"}
    else:
        estimate = model.estimate_
        facts = (
            {"training R²": f"{estimate.r2:.{4 if rows.subject.is_model else 6}f}"}
            if np.isfinite(estimate.r2)
            else {}
        )
        facts |= {"training RMSE": f"{estimate.rmse:.4g}", "training rows": f"{estimate.rows:,}"}
        if (error := model._held_out()).rows:
            facts |= {"held-out R²": f"{error.r2:.4f}", "held-out RMSE": f"{error.rmse:.4g}"}
        errors = rows.target - evaluate(answer, rows.columns)
        rmse = np.sqrt(np.mean(errors[np.isfinite(errors)] ** 2))
        if len(errors) != estimate.rows or not np.isclose(rmse, estimate.rmse, 0.05, 1e-9):
            facts[f"RMSE on the {np.isfinite(errors).sum():,} rows shown"] = f"{rmse:.4g}"
        facts["size"] = str(answer.size)
    if hasattr(model, "significance_"):
        facts["permutation p"] = f"{model.significance_.p_value:.2g}"
    items = "".join(f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in facts.items())
    return f'<dl class="facts">{items}</dl>'


def _verdict(model: Any) -> Iterator[str]:
    own = (rival.name for rival in model._rivals() if rival.estimate is model.estimate_)
    if (shape := next(own, "")) not in ("", GUESS):
        yield f"<p>Shape: {escape(shape)}.</p>"
    if model._rivals() and not model._is_decided():
        yield f'<p class="doubt">{_UNDECIDED}</p>'


def _rivals(model: Any, writer: MathML) -> str:
    """The likeliest, with the chosen formula and the user's guesses however unlikely."""
    lines, rest = [], []
    for place, (estimate, probability, name) in enumerate(model._rivals()):
        is_chosen = estimate is model.estimate_
        if place < _MOST_RIVALS or is_chosen or name == GUESS:
            formula = tables.Math(_BREAK.join(writer.parts(with_digits(estimate.program, 4))))
            share = _percent(probability) + " (chosen)" * is_chosen
            lines.append([share, formula, name, tables.number(estimate.rmse, 3, writer)])
        else:
            rest.append(probability)
    if rest:
        lines.append([_percent(sum(rest)), f"{len(rest)} more", "", ""])
    return html_table(tables.Table(["Probability", "Formula", "Shape", "RMSE"], "lllr", lines))


def _percent(probability: float) -> str:
    return "<1%" if probability < 0.005 else f"{probability:.0%}"


def _cautions(model: Any) -> list[str]:
    untested = "No permutation test was run, so chance has not been ruled out as the cause."
    return [*model._remarks(), *[untested] * (not hasattr(model, "significance_"))]


def _figure(model: Any, kind: str, rows: Rows, caption: str) -> str:
    return html_figure(plots.draw(model, kind, rows), kind, caption)


def html_figure(picture: Any, kind: str, caption: str) -> str:
    image = io.BytesIO()
    picture.savefig(image, format="svg", metadata={"Date": None})
    source = "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
    return (
        f'<figure><img src="{source}" alt="Plot of the {kind}">'
        f"<figcaption>{escape(caption)}</figcaption></figure>"
    )


def html_table(table: tables.Table) -> str:
    def line(cells: Sequence[str], tag: str) -> str:
        written = (
            math(*cell.split(_BREAK)) if isinstance(cell, tables.Math) else escape(cell)
            for cell in cells
        )
        pairs = zip(table.alignment, written, strict=True)
        return f"<tr>{''.join(f'<{tag} class={side}>{cell}</{tag}>' for side, cell in pairs)}</tr>"

    lines = [line(table.header, "th"), *(line(row, "td") for row in table.rows)]
    return '<div class="table"><table>\n' + "\n".join(lines) + "\n</table></div>"


def bullets(lines: Sequence[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>" if lines else ""


def _confusion(model: Any, rows: Rows) -> str:
    labels = rows.subject.labels
    answers = model._answers(rows.columns)
    truths = [*enumerate(labels), *[(-1, "(other)")] * bool((rows.target < 0).any())]
    lines = [
        [
            label,
            *map(
                str,
                np.bincount(
                    answers[(rows.target == index) & (answers != UNDEFINED)], minlength=len(labels)
                ),
            ),
        ]
        for index, label in truths
    ]
    header = ["True class", *(f"Answered {label}" for label in labels)]
    return html_table(tables.Table(header, "l" + "r" * len(labels), lines))


def _columns(columns: pd.DataFrame, subject: Subject) -> str:
    used = columns.index.isin([subject.field(column).name for column in subject.inputs])
    columns = columns.assign(used=np.where(used, "yes", ""))
    shown = columns if len(columns) <= _MOST_COLUMNS else columns[used].head(_MOST_COLUMNS)
    lines = [list(map(str, row)) for row in shown.itertuples()]
    if more := len(columns) - len(shown):
        lines.append([f"and {more:,} more", "", "", "", ""])
    return html_table(
        tables.Table(["Column", "Read as", "Detail", "Missing", "Used"], "lllrl", lines)
    )


def _sources(model: Any, subject: Subject) -> Iterator[str]:
    sources = {
        "Text": model.to_text(),
        "LaTeX": equation_latex(subject),
        "Python": to_python(subject),
    }
    try:
        sources["SQL"] = to_sql(subject, "data")
        if len(subject.classes) == 2 and not model.rule_.is_version_1:
            sources["SQL for the probability"] = to_sql(subject, "data", output="probability")
    except ValueError as error:
        sources["SQL"] = f"-- {error}"
    for name, source in sources.items():
        yield f"<details><summary>{name}</summary><pre>{escape(source)}</pre></details>"
