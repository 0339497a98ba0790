"""The order of a search: which expeditions to make, and when to stop."""

import math
from collections.abc import Iterator, Sequence
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.language.program import Parameter, Program
from polyfunc.language.rules import Rules
from polyfunc.search.archive import Candidate
from polyfunc.search.bank import FullSearch
from polyfunc.search.description import Judge
from polyfunc.search.expedition import Expedition
from polyfunc.search.specialize import specialize
from polyfunc.tuning import T

RANKING_ROWS = 4096


class Entry(NamedTuple):
    """A candidate, fitted to the ranking rows, with its description length on them."""

    length: float
    candidate: Candidate


class Search:
    """Makes expeditions on small samples, and ranks what they bring back on a large one.

    Attributes:
        hall: The best programs of all expeditions, by code.
    """

    def __init__(
        self,
        full_search: FullSearch,
        sample: Sample,
        rules: Rules,
        fitter: Fitter,
        seed: int,
        seeds: Sequence[Program] = (),
    ) -> None:
        self.full_search, self.rules, self.fitter = full_search, rules, fitter
        self.rng = np.random.default_rng(seed)
        self.sample = sample.take(self.rng.permutation(len(sample))[:RANKING_ROWS])
        self.judge = Judge(full_search.inputs.columns, self.sample, self.rng)
        self.hall: dict[bytes, Entry] = {}
        self._expedition: Expedition | None = None
        self._screening = self._improved_at = 0.0
        self._seeds = [Candidate(program, math.inf, "seed") for program in seeds]
        self._enter([Candidate(Parameter(sample.mean), sample.spread, "mean"), *self._seeds])

    @property
    def work(self) -> float:
        under_way = self._expedition.screen.work if self._expedition else 0.0
        return self.fitter.work + self._screening + under_way

    @property
    def best(self) -> Entry:
        return min(self.hall.values(), key=lambda entry: entry.length)

    def steps(self) -> Iterator[None]:
        """Search until the law is found, pausing often. Call `collect` after stopping early."""
        for number in count():
            if self.best.candidate.is_exact or not self.full_search.inputs.columns:
                return
            seeded = number % 2 == 0 and number > 0
            stage = (number - 1) // 2
            quota = (
                300
                if number == 0
                else T("q0", 2000) * (1 if seeded else 2 ** min(stage, T("qmax", 3)))
            )
            length = (
                3
                if number == 0
                else int(T("len", 12) * T("grow", 1.3) ** stage) + (0 if seeded else 10)
            )
            rows = self._rows(T("big", 1024) if seeded else T("small", 256), number % 4 == 3)
            screen = self.full_search.screen(quota, rows)
            inputs = self.full_search.inputs
            self._expedition = Expedition(inputs, rows, screen, self.fitter, self.rules, self.rng)
            yield
            seeds = self.front() if seeded else self._seeds
            yield from islice(self._expedition.steps(seeds, not seeded), length + 1)
            self.collect()
            yield

    def collect(self) -> None:
        """Rank the best programs of the expedition under way."""
        expedition, self._expedition = self._expedition, None
        if expedition:
            self._screening += expedition.screen.work
            before = self.best.length
            self._enter(expedition.findings())
            if self.best.length < before - 1:
                self._improved_at = self.work

    def front(self) -> list[Candidate]:
        """The programs that no cheaper one describes the data as well as, cheapest first."""
        front: list[Entry] = []
        for entry in sorted(self.hall.values(), key=lambda entry: entry.candidate.program.cost):
            if not front or entry.length < front[-1].length + 10:
                front.append(entry)
        return [entry.candidate for entry in front]

    def _rows(self, count: int, relative: bool) -> Sample:
        rows = self.sample.take(self.rng.permutation(len(self.sample))[:count])
        sizes = np.abs(rows.target)
        if not relative or not np.median(sizes):
            return rows
        return Sample(
            rows.columns, rows.target, rows.weights / (sizes + T("rel", 0.3) * np.median(sizes))
        )

    def _enter(self, candidates: list[Candidate]) -> None:
        programs = [candidate.program for candidate in candidates]
        refined = [p for p, _ in specialize(programs, self.sample, self.fitter, len(self.sample))]
        fits = self.fitter.fit(refined, self.sample, steps=2, tolerance=1e-6)
        for candidate, fit in zip(candidates, fits, strict=True):
            length, known = self.judge.description_length(fit), self.hall.get(fit.start.code)
            if length < (known.length if known else math.inf):
                self.hall[fit.start.code] = Entry(length, candidate.refitted(fit.program, fit.loss))
