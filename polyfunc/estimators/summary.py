"""The plain-text account of a fitted model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from polyfunc.classify.metrics import Performance
from polyfunc.explain.text import Text, to_text
from polyfunc.export.subject import Subject
from polyfunc.export.terms import terms_table
from polyfunc.export.words import gap_rules
from polyfunc.inference.estimate import Estimate
from polyfunc.inference.held_out import HeldOutError
from polyfunc.inference.present import with_digits
from polyfunc.inference.rivals import Rival
from polyfunc.language.program import Program, columns_of, lookups_of
from polyfunc.model.candidate import GUESS
from polyfunc.model.errors import Student
from polyfunc.model.measurement import Known
from polyfunc.stats.constants import constant_names

_OUTLIERS_SHOWN, _RIVALS_SHOWN = 10, 4
_TERM_WIDTH = 56
_DECIDED = 0.8  # the probability of the chosen formula


def fit_line(estimate: Estimate) -> str:
    fit = f"{estimate.rows} rows, size {estimate.program.size}, RMSE {estimate.rmse:.4g}"
    return fit + f", R2 {estimate.r2:.6f}" * (not np.isnan(estimate.r2))


def held_out_lines(error: HeldOutError) -> list[str]:
    if not error.rows:
        return []
    refitted = (
        "the terms and constants" if error.refits_form else "the constants, but not the form,"
    )
    return [
        f"Held-out RMSE {error.rmse:.4g}, R2 {error.r2:.4f}, on {error.rows} rows, with {refitted}"
        " found without each"
    ]


def performance_lines(held_out: Performance) -> list[str]:
    if not held_out.rows:
        return []
    lines = [
        f"Held-out accuracy: {held_out.accuracy:.3f}, on {held_out.rows} distinct rows, each"
        " answered by a rule whose terms were chosen and fitted without it"
    ]
    if held_out.curves:
        lines += [
            f"Held-out log loss: {held_out.log_loss:.4f}",
            f"Held-out AUC: {held_out.auc:.3f}",
            f"Majority baseline: accuracy {held_out.majority:.3f},"
            f" log loss {held_out.majority_log_loss:.4f}",
        ]
    return lines


def cut_off_line(max_size: int | None) -> str:
    limit = f"max_size={max_size}" if max_size else "The limit on the number of terms"
    return f"{limit} cut off further terms that the rows support."


def terms_section(subject: Subject) -> list[str]:
    """The table of terms, if there are any. The formula has what is cut from a long one's name."""
    table = terms_table(subject)
    if table.empty or table["importance"].isna().all():
        return []
    width = min(max(map(len, table.index)), _TERM_WIDTH)
    table.index = pd.Index([n if len(n) <= width else n[: width - 3] + "..." for n in table.index])
    formatters = {"p": "{:.2g}".format}
    return [table.to_string(formatters=formatters, float_format="{:.3g}".format, na_rep="-")]


def form_text(program: Program) -> str:
    """The formula with its constants' names in place of their values."""
    return to_text(program, {id(node): name for name, node in constant_names(program)})


def error_lines(estimate: Estimate) -> list[str]:
    """What the standard errors assume, and why any are missing."""
    lines = [
        f"{name} is the exponent in {exponent.power}, as measured when it is set free."
        for name, exponent in estimate.named_exponents.items()
    ]
    lines += [
        f"{node.name} varies between the {len(node.values)} levels of {node.column.name} with a"
        f" standard deviation of {node.spread:.3g}, about {node.value:.4g}."
        for node in lookups_of(estimate.program)
        if estimate.levels
    ]
    lines += [
        f"{name} is at its bound, so it has no standard error, and the others take it for fixed."
        for name in estimate.at_bounds
    ]
    if names := estimate.undetermined:
        lines.append(
            f"The data cannot determine {', '.join(names)}: other values fit as well,"
            " so no error is given."
        )
    if estimate.freedom < 1:
        lines.append("There are no more rows than constants, so the fit cannot be checked.")
    elif estimate.chi_squared is not None:
        p = special.chdtrc(estimate.freedom, estimate.chi_squared)
        lines.append(
            f"Against the known errors, chi-squared is {estimate.chi_squared:.4g}"
            f" on {estimate.freedom} degrees of freedom (p = {p:.2g})."
        )
    if estimate.is_noisy and type(estimate.likelihood) is not Known:
        lines.append(estimate.likelihood.describe())
    if estimate.robust:
        lines.append("Standard errors are robust to uneven noise (HC3).")
    return lines


def outlier_lines(model: Any) -> list[str]:
    """Which rows lie far from the formula and, if they were discounted, the fit with them."""
    if not (count := len(model.outliers_)):
        return []
    rows = ", ".join(map(str, model.outliers_[:_OUTLIERS_SHOWN]))
    rows += f" and {count - _OUTLIERS_SHOWN} more (see outliers_)" * (count > _OUTLIERS_SHOWN)
    named = f"row{'s' * (count > 1)} {rows}"
    if not model.outliers_left_out_:
        return [f'Far from the formula, but in the fit: {named}. loss="robust" discounts outliers.']
    verb = "Discounted" if Student in model.estimate_.likelihood.kind else "Left out"
    lines = [f'{verb} as outliers: {named}. loss="squared" fits every row.']
    if plain := model.on_all_rows_:
        text = Text().write(with_digits(plain.program, 4))
        lines.append(
            f"Least squares on all {plain.rows} rows gives {text},"
            f" with RMSE {plain.rmse:.4g}" + f" and R2 {plain.r2:.4f}" * (plain.r2 <= 1) + "."
        )
    return lines


def is_decided(chosen: Estimate, rivals: Sequence[Rival]) -> bool:
    return any(rival.estimate is chosen and rival.probability >= _DECIDED for rival in rivals)


def rival_lines(chosen: Estimate, rivals: Sequence[Rival]) -> list[str]:
    """The shape's name and, where the data do not decide, the likeliest formulas."""
    own = next(rival for rival in rivals if rival.estimate is chosen)
    lines = [f"Shape: {own.name}."] * (own.name not in ("", GUESS))
    if not columns_of(chosen.program):
        lines.append("No relation to the inputs was found.")
    shown = [r for place, r in enumerate(rivals) if place < _RIVALS_SHOWN or r.name == GUESS]
    if not is_decided(chosen, rivals):
        lines.append("The data do not decide the form. These are the likeliest (see rivals_):")
    elif shown := [rival for rival in shown if rival.name == GUESS]:
        lines.append("The probabilities of your guesses:")
    for estimate, probability, name in shown:
        text = Text().write(with_digits(estimate.program, 4))
        lines.append(f"{probability:6.0%}  {text}" + f"  [{name}]" * bool(name))
    return lines


def coefficient_table(table: pd.DataFrame) -> str:
    digits = {"value": 6, "std_error": 3, "t": 3, "p": 2, "ci_low": 6, "ci_high": 6}
    formatters = {name: f"{{:.{count}g}}".format for name, count in digits.items()}
    return table.to_string(formatters=formatters, na_rep="-")


def significance_lines(model: object) -> list[str]:
    """The outcome of the model's permutation test, if it has had one."""
    test = getattr(model, "significance_", None)
    if test is None:
        return []
    return [
        f"Permutation test: p = {test.p_value:.3g}, significance index"
        f" {test.significance_index:.3g} ({len(test.null_errors)} permutations)"
    ]


def missing_value_rules(subject: Subject) -> list[str]:
    """The summary's section on gaps and unseen categories, if it needs one."""
    rules = gap_rules(subject, every_input=False)
    return ["\n".join(rules)] if rules else []
