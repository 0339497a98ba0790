"""The plain-text account of a fitted model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from polyfunc.explain.text import to_text
from polyfunc.export.subject import Subject
from polyfunc.export.words import gap_rules
from polyfunc.stats.constants import constant_names
from polyfunc.stats.estimate import Estimate


def regression_summary(
    target: str, estimate: Estimate, table: pd.DataFrame, notes: Sequence[str]
) -> str:
    program = estimate.program
    fit = f"{estimate.rows} rows, size {program.size}, RMSE {estimate.rmse:.4g}"
    if not np.isnan(estimate.r2):
        fit += f", R2 {estimate.r2:.6f}"
    sections = [f"{target} = {to_text(program)}", fit]
    if names := constant_names(program):
        template = to_text(program, {id(node): name for name, node in names})
        sections += [f"{target} = {template}", coefficient_table(table)]
    if lines := [*error_lines(estimate), *notes]:
        sections.append("\n".join(lines))
    return "\n\n".join(sections)


def error_lines(estimate: Estimate) -> list[str]:
    """What the standard errors assume, and why any are missing."""
    lines = []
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
    if estimate.relative_noise is not None:
        lines.append(
            f"Errors are relative, about {100 * estimate.relative_noise:.3g}% of the value, and"
            ' rows are weighted to match. loss="squared" weights them alike.'
        )
    if estimate.robust:
        lines.append("Standard errors are robust to uneven noise (HC3).")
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
