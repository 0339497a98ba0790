"""The errors that whole fits reach on permuted targets, for a permutation test.

Each is that of the formula that would be chosen if the constant were barred, since the constant's
is the same for every permutation.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from polyfunc.discovery.given import fit_given
from polyfunc.discovery.guesses import guessed
from polyfunc.discovery.linear import single_term, stepwise_path
from polyfunc.discovery.search import search_of
from polyfunc.inference.permutation import equivalent_error, with_outcomes
from polyfunc.language.program import Program, columns_of
from polyfunc.model.fit import at_constants
from polyfunc.model.problem import Problem
from polyfunc.runtime.budget import Budget
from polyfunc.runtime.executor import searching
from polyfunc.search.bank import FullSearch


def error_of_search(
    problem: Problem, full_search: FullSearch, effort: float, shuffled: np.ndarray
) -> float:
    problem = _permuted(problem, shuffled)
    with searching():
        search = search_of(problem, full_search, guessed(problem, effort))
        for _ in search.run(Budget(effort)):
            pass
        rivals = [
            (entry.length, entry.candidate.program, entry.likelihood)
            for entry in search.archive
            if columns_of(entry.candidate.program)
        ]
        # The best single term always competes, in case nothing else has survived.
        columns = full_search.inputs.columns or problem.columns
        plain = replace(problem, columns=columns, sample=search.sample)
        if not problem.template and (single := single_term(plain)):
            rivals.append(
                (search.criterion.length(single).total, single.program, single.likelihood)
            )
        if not rivals:
            return np.inf
        _, program, likelihood = min(rivals, key=lambda rival: rival[0])
        return equivalent_error(at_constants(program, problem.sample, likelihood), problem.sample)


def error_of_line(problem: Problem, shuffled: np.ndarray) -> float:
    problem = _permuted(problem, shuffled)
    with searching():
        selected = stepwise_path(problem)[1:]
        return equivalent_error(selected[-1] if selected else single_term(problem), problem.sample)


def error_of_formula(
    problem: Problem, program: Program, given: Collection[str], effort: float, shuffled: np.ndarray
) -> float:
    problem = _permuted(problem, shuffled)
    return equivalent_error(fit_given(problem, program, given, effort)[0], problem.sample)


def _permuted(problem: Problem, shuffled: np.ndarray) -> Problem:
    return replace(problem, sample=with_outcomes(problem.sample, shuffled))
