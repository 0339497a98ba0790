"""The two ways to find a regression formula.

Each also makes the error function of a permutation test. That gives the error of the formula that
would be chosen if the constant were barred, since the constant's is the same for every permutation.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from joblib import effective_n_jobs

from polyfunc.estimators.given import numeric_formula, solved
from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.parallel import searching
from polyfunc.fitting.sample import Sample
from polyfunc.language.parser import canonical_form
from polyfunc.language.program import Column, Program, Threshold, columns_of, with_node
from polyfunc.language.rules import Rules
from polyfunc.search.archive import Candidate
from polyfunc.search.bank import FullSearch
from polyfunc.search.budget import Budget
from polyfunc.search.description import Judge
from polyfunc.search.discovery import Earlier, Finalist, Watcher, discover, run
from polyfunc.search.independent import search_apart
from polyfunc.search.present import present
from polyfunc.search.strategy import Search
from polyfunc.stats.constants import cut_paths
from polyfunc.stats.permutation import standard_error, with_outcomes
from polyfunc.stats.stepwise import stepwise, strongest_term
from polyfunc.storage.checkpoint import Checkpoint

_GUESS_ROWS = 1024

ErrorFunction = Callable[[np.ndarray], float]


class Session(NamedTuple):
    """What one fit may spend, and where it reports."""

    budget: Budget
    n_jobs: int | None
    n_searches: int
    checkpoint: Checkpoint
    watch: Watcher | None

    def stage(self, start: float, end: float) -> "Session":
        """The session between two shares of its budget."""
        whole = self.budget
        seconds = whole.seconds and whole.seconds * end
        return self._replace(budget=Budget(whole.effort * (end - start), seconds, whole.started))

    def after(self, share: float) -> "Session":
        """What is left after this share, as a session of its own."""
        whole = self.budget
        seconds = whole.seconds and whole.seconds * (1 - share)
        started = whole.started + (whole.seconds or 0.0) * share
        return self._replace(budget=Budget(whole.effort * (1 - share), seconds, started))


@dataclass(frozen=True)
class SearchTask:
    columns: list[Column]
    rules: Rules
    seed: int
    guesses: Sequence[Program] = ()

    def solve(self, sample: Sample, session: Session) -> tuple[list[Finalist], int]:
        """The front, and the place in it of the chosen formula."""
        budget, n_jobs, n_searches, checkpoint, watch = session
        problem, seeds = (self.columns, sample, self.rules, budget), self._seeds(sample)
        known = checkpoint.candidates
        if n_searches > 1:
            streams = np.random.SeedSequence([self.seed, checkpoint.runs]).generate_state(
                n_searches
            )
            starts = [*seeds, *(candidate.program for candidate in known)]
            known = [*known, *search_apart(*problem, starts, streams.tolist(), n_jobs)]
        front = discover(
            *problem,
            jobs=effective_n_jobs(n_jobs),
            seed=self.seed,
            seeds=seeds,
            watch=watch,
            earlier=Earlier(known, checkpoint.runs, is_complete=n_searches > 1),
            keep=checkpoint.keep,
        )
        return front, int(np.argmin([finalist.length for finalist in front]))

    def error_function(self, sample: Sample, effort: float) -> ErrorFunction:
        return partial(self._error, FullSearch.of(self.columns, sample, self.rules), sample, effort)

    def _error(
        self, full_search: FullSearch, sample: Sample, effort: float, shuffled: np.ndarray
    ) -> float:
        sample = with_outcomes(sample, shuffled)
        with searching():
            seeds = self._seeds(sample, effort)
            search = Search(full_search, sample, self.rules, self.seed, seeds)
            run(search, Budget(effort), len(sample))
            # The best single term always competes, in case nothing else has survived.
            single = strongest_term(full_search.inputs.columns or self.columns, sample)
            (fallback,) = Fitter().fit([single], search.sample, 0)
            rivals = [(search.judge.description_length(fallback), fallback.start)]
            rivals += [
                (entry.length, entry.candidate.program)
                for entry in search.hall
                if columns_of(entry.candidate.program)
            ]
            return standard_error(min(rivals, key=itemgetter(0))[1], sample)

    def _seeds(self, sample: Sample, effort: float = 1) -> list[Program]:
        """The guesses, fitted, in the form in which the search keeps programs."""
        rows = sample.thinned(_GUESS_ROWS)
        seeds = []
        for guess in self.guesses:
            program = solved(guess, rows, (), effort).program
            for path in cut_paths(program):
                program = with_node(program, path, Threshold(*program.at(path).parameters))
            seeds.append(canonical_form(program))
        return seeds


@dataclass(frozen=True)
class LinearTask:
    columns: list[Column]
    rules: Rules
    seed: int

    def solve(self, sample: Sample, session: Session) -> tuple[list[Finalist], int]:
        """The last formula of each size on the stepwise path, and the place of the last of all."""
        steps: list[Finalist] = []
        with searching():
            judge = Judge(self.columns, sample, self.rules, np.random.default_rng(self.seed))
            for fit in Fitter().fit(self._path(sample), sample, steps=0):
                parent = steps[-1].candidate if steps else None
                candidate = Candidate(fit.start, fit.loss, "stepwise" if steps else "mean", parent)
                if found := present(fit.start, sample, Fitter()):
                    if dimensions := self.rules.dimensions:
                        found = replace(found, program=dimensions.repaired(found.program))
                    steps.append(Finalist(found, judge.description_length(fit), candidate))
        by_size = {step.estimate.program.size: step for step in steps}
        least, sizes = min(step.length for step in by_size.values()), sorted(by_size)
        front = [replace(by_size[size], length=by_size[size].length - least) for size in sizes]
        return front, sizes.index(steps[-1].estimate.program.size)

    def error_function(self, sample: Sample, effort: float) -> ErrorFunction:
        return partial(self._error, sample)

    def _error(self, sample: Sample, shuffled: np.ndarray) -> float:
        sample = with_outcomes(sample, shuffled)
        with searching():
            selected = self._path(sample)[1:] or [strongest_term(self.columns, sample)]
            return standard_error(selected[-1], sample)

    def _path(self, sample: Sample) -> list[Program]:
        return list(filter(self.rules.admits, stepwise(self.columns, sample, self.seed)))


Task = SearchTask | LinearTask


def read_guesses(texts: Sequence[str], columns: list[Column], rules: Rules) -> list[Program]:
    """Parse them, and refuse any that the search could not return."""
    guesses = [numeric_formula(text, columns, functions=rules.primitives) for text in texts]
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
