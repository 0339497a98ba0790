"""From labelled rows to a rule: the regressor's search and its additive models, on the log-odds."""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polyfunc.additive.growth import markups
from polyfunc.classify.drafts import Draft, Learner, drafted
from polyfunc.classify.examples import Examples
from polyfunc.classify.metrics import Performance, performance
from polyfunc.classify.result import FittedRule
from polyfunc.discovery.search import Earlier, searched, terms_found_by
from polyfunc.fitting.evaluation import evaluate
from polyfunc.language.loops import Element
from polyfunc.language.program import Program
from polyfunc.language.restrictions import Restrictions
from polyfunc.language.standard import STANDARD
from polyfunc.model.candidate import Candidate
from polyfunc.model.problem import Problem
from polyfunc.runtime.budget import Budget
from polyfunc.runtime.executor import searching
from polyfunc.search.bank import FullSearch
from polyfunc.selection.stepwise import strongest_term
from polyfunc.settings import settings


class RuleResult(NamedTuple):
    """Rules of ever more terms, of which the last is chosen, and the search's own terms."""

    front: tuple[FittedRule, ...]
    terms: tuple[Program, ...] = ()


def learner_of(problem: Problem, method: str, max_size: float, budget: Budget) -> Learner:
    columns = FullSearch.of(problem.columns, problem.sample, problem.rules).inputs.columns
    return Learner(columns, problem.rules, max_size, budget, method == "linear", method != "auto")


def discover_rule(
    problem: Problem, examples: Examples, learner: Learner, earlier: Earlier, n_jobs: int | None
) -> RuleResult:
    """Draft a rule, search for terms that it lacks, and measure it. Ctrl-C keeps what there is."""
    with searching():
        rows = examples.at_most(settings.growth.rows)
        found = [candidate.program for candidate in earlier.candidates]
        draft = drafted(replace(learner, found=found), rows)
        held_out, smaller = Performance(), []
        try:
            if new := _searched_terms(problem, draft, rows, earlier.runs, n_jobs):
                found = list(dict.fromkeys(found + new))
                earlier.keep(as_candidates(found))
                again = drafted(replace(learner, found=found), rows)
                draft = min(draft, again, key=lambda each: each.length)
            held_out = _held_out(draft, rows, problem.seed)
            smaller = list(_smaller(draft, rows))
        except KeyboardInterrupt:
            warnings.warn("Interrupted: keeping the best rule found so far.", stacklevel=3)
        earlier.keep(as_candidates(found))
        most = settings.growth.fitted_cells // draft.constants
        chosen = replace(draft.fitted(examples.at_most(most)), held_out=held_out)
        by_size = {each.size: each for each in smaller if each.size < chosen.size}
        return RuleResult((*(by_size[size] for size in sorted(by_size)), chosen), tuple(found))


def as_candidates(terms: Sequence[Program]) -> list[Candidate]:
    """As a checkpoint keeps them."""
    return [Candidate(term, math.inf, "term") for term in terms]


def error_of_rule(
    problem: Problem, examples: Examples, learner: Learner, effort: float, shuffled: np.ndarray
) -> float:
    """The root mean square error of the indicators, for a permutation test.

    The strongest single term always competes, so that targets with no rule do not tie.
    """
    rows = examples.with_outcomes(shuffled).at_most(settings.growth.rows)
    with searching():
        draft = drafted(replace(learner, budget=Budget(effort)), rows)
        if found := _searched_terms(problem, draft, rows, 0, 1):
            draft = min(draft, draft.again(rows, found), key=lambda each: each.length)
        logs = draft.fitted(rows).rule.log_probabilities(rows.columns, len(rows.costs))
        samples = [rows.indicator(outcome) for outcome in rows.classes]
        single = [evaluate(strongest_term(learner.columns, s), rows.columns) for s in samples]
    misses = np.array([np.exp(logs[rows.classes]), single]) - [s.target for s in samples]
    return math.sqrt(np.average((misses**2).sum(axis=1), axis=1, weights=rows.weights).min())


def _searched_terms(
    problem: Problem, draft: Draft, rows: Examples, runs: int, n_jobs: int | None
) -> list[Program]:
    """What the search for laws finds in the working rows of the scores with most to gain."""
    learner, tuned = draft.learner, settings.growth
    tasks = sorted(draft.working_rows(), key=lambda task: -task.loss)[: tuned.searched]
    tasks = [task for task in tasks if task.loss > tuned.worth_searching and not learner.is_linear]
    # Its terms must keep to the constraints on values, but its whole formulas need not.
    asked = problem.rules.restrictions
    asked = asked and Restrictions(asked.origins, excluded=asked.excluded, nestings=asked.nestings)
    plain = replace(problem, rules=replace(problem.rules, restrictions=asked), by_level=False)
    is_extended = problem.rules.primitives != STANDARD or any(
        isinstance(c, Element) or c.definition for c in problem.columns
    )
    terms: list[Program] = []
    # With many classes, a term for three of them would not repay drafting the rule again.
    for task in tasks if is_extended or len(rows.classes) <= tuned.cascaded else ():
        if learner.budget.is_overdue():
            break
        # A sharp boundary may be a law. Where most is chance, only a new kind of term can help.
        share = (
            tuned.searching * (1.0 if is_extended else max(task.explained, 0.0) ** 2) / len(tasks)
        )
        seconds = learner.budget.seconds
        budget = Budget(learner.budget.effort * share, seconds and seconds * share)
        search = searched(replace(plain, sample=task.rows), budget, Earlier(runs=runs), n_jobs)
        terms += terms_found_by(search)
    return terms


def _held_out(draft: Draft, rows: Examples, seed: int) -> Performance:
    """Of rules whose terms, constants and thresholds are found without those rows."""
    results, budget = [], draft.learner.budget
    most = 1 if draft.constants > settings.growth.many_constants else None
    for training, held in rows.folds(seed)[:most]:
        if budget.is_overdue():
            break
        rule = draft.again(training, draft.learner.found).fitted(training).rule
        if not budget.is_overdue():
            chances = np.exp(rule.log_probabilities(held.columns, len(rows.costs)))
            results.append((held.labels, held.counts, rule.decide(held.columns), chances))
    return performance(*map(np.hstack, zip(*results, strict=True))) if results else Performance()


def _smaller(draft: Draft, rows: Examples) -> Iterator[FittedRule]:
    """Ever fewer of its terms, as prices rise."""
    for markup in markups(draft.constants):
        if draft.learner.budget.is_overdue():
            return
        yield (found := draft.fitted(rows, markup))
        if found.size == 0:
            return
