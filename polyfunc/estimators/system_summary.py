"""The plain-text account of a fitted system."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from polyfunc.estimators.summary import coefficient_table, error_lines, is_decided
from polyfunc.explain.text import Text
from polyfunc.export.systems import system_text
from polyfunc.inference.present import with_digits
from polyfunc.inference.rivals import Rival
from polyfunc.model.measurement import Known
from polyfunc.stats.constants import constant_names
lazy from polyfunc.dynamics.estimate import SystemEstimate

_RIVALS_SHOWN, _STARTS_SHOWN = 3, 10


def system_summary(
    system: SystemEstimate, rivals: Sequence[Rival], constants: pd.DataFrame, starts: pd.DataFrame
) -> str:
    fits = [
        f"{Text().name(state.name)}: {fit.rows} values, RMSE {fit.rmse:.4g}, R2 {fit.r2:.6f}"
        for state, fit in zip(system.states, system.fits, strict=False)
    ]
    sections = ["\n".join(system_text(system)), "\n".join(fits)]
    if len(constants):
        sections += [system_form(system), coefficient_table(constants)]
    has_runs = starts.index.name is not None
    shown = starts.to_string(index=has_runs, float_format="{:.5g}".format, max_rows=_STARTS_SHOWN)
    sections.append(f"The fitted start{'s' * (len(starts) > 1)}:\n{shown}")
    if rivals and not is_decided(system, rivals):
        lines = ["The data do not decide the form. These are the likeliest (see rivals_):"]
        for rival in rivals[:_RIVALS_SHOWN]:
            first, *others = system_text(shortened(rival.estimate))
            lines += [f"{rival.probability:6.0%}  {first}", *(" " * 8 + line for line in others)]
        sections.append("\n".join(lines))
    return "\n\n".join([*sections, "\n".join(system_notes(system, rivals))])


def system_form(system: SystemEstimate) -> str:
    """The equations with their constants' names in place of their values."""
    names = {id(node): name for name, node in constant_names(system.program)}
    return "\n".join(system_text(system, names))


def shortened(system: Any) -> SystemEstimate:
    return replace(system, program=with_digits(system.program, 4))


def system_notes(system: SystemEstimate, rivals: Sequence[Rival]) -> list[str]:
    """What the fit and its standard errors assume."""
    lines = error_lines(replace(system, likelihood=Known()))  # each state has its own
    for state, fit in zip(system.states, system.fits, strict=False):
        name = Text().name(state.name)
        if not isinstance(fit.likelihood, Known):
            lines.append(f"{name}: {fit.likelihood.describe()}")
        if fit.slack:
            lines.append(
                f"{name} does not quite obey its equation, so its path is corrected at each step."
                " The system is disturbed, or the equation is incomplete. Simulations will drift."
            )
    lines += ["The fit stopped short of a minimum."] * (not system.converged)
    caution = "The standard errors of the constants suppose that this form is the right one."
    return lines + [caution] * bool(rivals and len(system.values))


def rival_table(chosen: SystemEstimate, rivals: Sequence[Any]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "probability": probability,
            "size": system.program.size,
            "rmse": system.rmse,
            "chosen": system is chosen,
            "shape": name,
            "formula": "\n".join(system_text(system)),
            "form": system_form(system),
            "constants": system.table()["value"].to_dict(),
        }
        for system, probability, name in rivals
    )
