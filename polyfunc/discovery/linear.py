"""LIN: the linear formula that stepwise selection keeps, on the link that suits the loss."""

from dataclasses import replace
from functools import partial

import numpy as np

from polyfunc.discovery.finalists import described
from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.inference.present import present
from polyfunc.inference.result import Finalist, Result
from polyfunc.inference.rivals import Rival
from polyfunc.language import standard
from polyfunc.language.canonical import negate
from polyfunc.language.program import MINUS_ONE, ONE, Call, Power, Program, Sum
from polyfunc.model.candidate import Candidate
from polyfunc.model.fit import Fitted, maximize, working_rows
from polyfunc.model.problem import Problem
from polyfunc.runtime.executor import searching
from polyfunc.schemes.links import GENERALIZED_LINKS
from polyfunc.selection.criterion import Criterion
from polyfunc.selection.noise import with_best_noise
from polyfunc.selection.stepwise import stepwise, strongest_term

_MOST_SELECTIONS = 4


def select_line(problem: Problem) -> Result:
    """The last formula of each size on the stepwise path. The last of all is chosen."""
    problem = replace(problem, noise=problem.noise.without_doubt_of_sigma())
    with searching():
        criterion = _criterion(problem)
        steps: list[Finalist] = []
        for fitted in stepwise_path(problem, criterion):
            parent = steps[-1].candidate if steps else None
            loss = problem.sample.loss(fitted.predicted)
            candidate = Candidate(fitted.program, loss, "stepwise" if steps else "mean", parent)
            found = present(
                fitted.program, problem.all_rows, fitted.likelihood, problem.robust_errors
            )
            if found and (dimensions := problem.rules.dimensions):
                found = replace(found, program=dimensions.repaired(found.program))
            if found:
                steps.append(Finalist(found, criterion.length(fitted).total, candidate))
    by_size = {step.estimate.program.size: step for step in steps}
    least, sizes = min(step.length for step in by_size.values()), sorted(by_size)
    front = tuple(
        described(replace(by_size[size], length=by_size[size].length - least), problem.sample)
        for size in sizes
    )
    chosen = sizes.index(steps[-1].estimate.program.size)
    return Result(front, chosen, (Rival(front[chosen].estimate, 1.0),), problem.copied_rows)


def stepwise_path(problem: Problem, criterion: Criterion | None = None) -> list[Fitted]:
    """Terms are selected on working rows, which follow the last selection until it stays."""
    sample, likelihood = problem.sample, problem.noise.first
    criterion, predicted = criterion or _criterion(problem), likelihood.start(sample)
    path: list[Program] = []
    for _ in range(_MOST_SELECTIONS):
        rows = _on_link(problem, working_rows(likelihood, sample, predicted), predicted)
        whitened = partial(likelihood.whitened, rows) if likelihood.is_correlated else None
        before, selected = path, stepwise(problem.columns, rows, problem.seed, whitened)
        lines = (_linked(problem, line) for line in selected)
        path = list(filter(problem.rules.admits, lines)) or [Candidate.mean_of(sample).program]
        if not (last := maximize(path[-1], sample, likelihood, Fitter())):
            break
        _, likelihood, predicted = with_best_noise(last, criterion)
        if likelihood.is_ordinary or [p.code for p in before] == [p.code for p in path]:
            break
    steps = 0 if likelihood.is_ordinary else 200
    return [fit for p in path if (fit := maximize(p, sample, likelihood, Fitter(), steps))]


def single_term(problem: Problem) -> Fitted | None:
    """The best line with one term, whether or not that term would pass its test."""
    sample, likelihood = problem.sample, problem.noise.first
    start = likelihood.start(sample)
    rows = _on_link(problem, working_rows(likelihood, sample, start), start)
    line = _linked(problem, strongest_term(problem.columns, rows))
    return maximize(line, sample, likelihood, Fitter())


def _criterion(problem: Problem) -> Criterion:
    rng = np.random.default_rng(problem.seed)
    return Criterion(problem.columns, problem.sample, problem.rules, rng, problem.noise)


def _on_link(problem: Problem, working: Sample, predicted: np.ndarray) -> Sample:
    link = GENERALIZED_LINKS.get(problem.noise.first.link)
    return (link.linearized(working, predicted) if link else working).weighted_rows()


def _linked(problem: Problem, line: Program) -> Program:
    """The line inside the inverse link, with the coefficients of a generalized linear model."""
    match problem.noise.first.link:
        case "log":
            return Call(standard.exp, (line,))
        case "logit":
            return Power(Sum((ONE, Call(standard.exp, (negate(line),)))), MINUS_ONE)
    return line
