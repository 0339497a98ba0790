"""The user's own formulas as candidates of a search."""

import math
from collections.abc import Mapping, Sequence

from polyfunc.discovery.given import numeric_formula, solved
from polyfunc.language.parser import canonical_form
from polyfunc.language.program import Column, Program, Threshold, columns_of, with_node
from polyfunc.language.rules import Rules
from polyfunc.model.candidate import GUESS, Candidate, Form
from polyfunc.model.problem import Problem
from polyfunc.settings import settings
from polyfunc.stats.constants import cut_paths

_ROWS = 1024


def guessed(problem: Problem, effort: float = 1) -> list[Candidate]:
    """Each guess fitted: as it is written, and in the form from which the search can move."""
    rows, candidates = problem.sample.thinned(_ROWS), []
    for guess in problem.guesses:
        written = program = solved(guess, rows, (), effort).program
        for path in cut_paths(program):
            program = with_node(program, path, Threshold(*program.at(path).parameters))
        form = Form(GUESS, settings.prior.guess + math.log(len(problem.guesses)))
        candidates.append(Candidate(written, math.inf, "seed", form=form))
        candidates.append(Candidate(canonical_form(program), math.inf, "seed"))
    return candidates


def read_guesses(
    texts: Sequence[str], columns: list[Column], rules: Rules, aliases: Mapping[str, Column]
) -> list[Program]:
    """Parse them, and refuse any that the search could not return."""
    guesses = [numeric_formula(text, columns, None, rules.primitives, aliases) for text in texts]
    for text, guess in zip(texts, guesses, strict=True):
        if guess.size > rules.max_size or guess.nesting > rules.max_nesting:
            raise ValueError(
                f"The guess {text!r} has size {guess.size} and nests functions {guess.nesting}"
                f" deep. The search allows max_size={rules.max_size} and {rules.max_nesting} deep."
            )
        if not rules.admits_part(guess):
            raise ValueError(
                f"The guess {text!r} breaks the units, constraints or functions given."
            )
        for column in columns_of(guess):
            if not any(column is own for own in columns):
                raise ValueError(
                    f"A search fills the gaps in {column.name!r} itself: leave fillna out."
                )
    return guesses
