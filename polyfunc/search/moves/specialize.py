"""The way back from a good fit to a law: pin what the data does not need, and refit."""

import math
from collections.abc import Sequence

from polyfunc.fitting.fitter import Fit, Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.language.algebra import factor
from polyfunc.language.program import Program
from polyfunc.language.scaling import settle
from polyfunc.settings import settings


def settled(fit: Fit, shorten: bool = True) -> Program:
    """The canonical program that a fit stands for, factored if it is to be short."""
    program = settle(fit.start, fit.values, fit.influences, fit.free)
    return factor(program) if shorten else program


def specialize(
    programs: Sequence[Program],
    sample: Sample,
    fitter: Fitter,
    evidence: float,
    shorten: bool = True,
    is_settled: bool = False,
) -> list[tuple[Program, float]]:
    """Each program at its simplest, with its loss, as if the sample had `evidence` rows.

    A pin can open the way to a shorter form, and that to more pins, so it takes a few passes.
    """
    results = [(program, math.inf) for program in programs]
    changing = list(range(len(programs)))
    for attempt in range(is_settled, settings.children.passes):
        batch = [results[index][0] for index in changing]
        fits = fitter.fit(batch, sample, settings.children.pass_steps, 1e-4, evidence)
        changed = []
        for index, fit in zip(changing, fits, strict=True):
            if attempt and all(fit.free):
                results[index] = fit.program, fit.loss
            elif fit.loss < math.inf:
                program = settled(fit, shorten)
                results[index] = program, fit.loss
                if program.code != fit.start.code and program.parameters:
                    changed.append(index)
        changing = changed
        if not changing:
            break
    return results
