"""The answer for a table that has no law: a sum of short terms, on the link that suits it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from polyfunc.additive.estimate import AdditiveEstimate
from polyfunc.additive.families import Family, Gaussian, QuasiBinomial, QuasiPoisson
from polyfunc.additive.growth import Growth, Model
from polyfunc.additive.scores import Assembly, Score, table_names
from polyfunc.additive.vocabulary import Vocabulary, constraint_check, size_of
from polyfunc.explain.terms import linked
from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.sample import Sample
from polyfunc.fitting.timeline import Timeline
from polyfunc.inference.estimate import Interval
from polyfunc.inference.held_out import HeldOutError, folds
from polyfunc.inference.result import Finalist, Result
from polyfunc.inference.rivals import Rival
from polyfunc.language import standard
from polyfunc.language.parser import canonical_form
from polyfunc.language.program import LOOKUPS, Column, Program, lookups_of
from polyfunc.model import families
from polyfunc.model.candidate import Candidate
from polyfunc.model.fit import Fitted
from polyfunc.model.likelihood import Likelihood
from polyfunc.model.measurement import Even
from polyfunc.model.problem import Problem
from polyfunc.runtime.budget import Budget
from polyfunc.selection.noise import lengths_of_residuals
from polyfunc.settings import settings
from polyfunc.stats.constants import cut_paths

_FAMILIES = {family.link: family for family in (Gaussian, QuasiPoisson, QuasiBinomial)}
_WORK, _WORK_PER_ROW = 2e8, 1.5e5
_SMALLER_AS_LAWS = 3
_SCATTER_ROWS = 4096


def can_model(problem: Problem) -> bool:
    """A model estimates the mean, from independent rows whose noise is of an unknown size."""
    noise = problem.noise.first
    return noise.kind == Even().kind or isinstance(noise, families.Family)


def work_to_model(problem: Problem) -> float:
    return _WORK + _WORK_PER_ROW * min(len(problem.sample), settings.growth.rows)


class Modelling:
    """Grows a model on each link that the target may have, and keeps the one that predicts best.

    Args:
        columns: The inputs that vary, each once.
        found: Terms from the search for laws.
        max_size: The most nodes of the whole, if the user set a limit.
    """

    def __init__(
        self,
        problem: Problem,
        columns: list[Column],
        found: Sequence[Program],
        max_size: float,
        budget: Budget,
    ) -> None:
        self._problem, self._columns, self._found = problem, columns, found
        self._max_size, self._budget = max_size, budget
        rng = np.random.default_rng(problem.seed)
        self._rows = problem.sample.draw(settings.growth.rows, rng, columns)
        self._check = constraint_check(columns, problem.sample, problem.rules)
        grown = (self._grown(link, self._rows) for link in self._links())
        ranked = sorted(grown, key=self._expected_error)
        self._growth = next((g for g in ranked if self._check(self._program(g, self._rows))), None)

    def program(self) -> Program | None:
        """The model on the rows that it was chosen on, unless none keeps to the constraints."""
        return self._program(self._growth, self._rows) if self._growth else None

    def length(self, sample: Sample) -> float:
        """Its description length on these rows, as a law's is counted. Each constant is sent."""
        if (growth := self._growth) is None:
            return math.inf
        program, noise = self._program(growth, self._rows), self._problem.noise
        fitted = Fitted(program, noise.first, evaluate(program, sample.columns))
        fit = min(lengths_of_residuals(fitted, sample, noise).values(), default=math.inf)
        constants = (len(growth.model.terms) + 1) * math.log(len(sample)) / 2
        return fit + constants + sum(map(growth.vocabulary.form_price, growth.model.terms))

    def as_laws(self) -> list[Candidate]:
        """The model and smaller ones, as far as they are short and plain enough to be laws."""
        if (growth := self._growth) is None:
            return []
        models = [growth.model, *islice(growth.smaller(self._budget), _SMALLER_AS_LAWS)]
        short = (m for m in models if sum(map(size_of, m.terms)) <= settings.policy.short)
        scores = (self._score(self._assembly(growth, model, self._rows)) for model in short)
        programs = (linked(score.program, growth.link) for score in scores)
        plain = (program for program in programs if not program.uses & LOOKUPS)
        return [Candidate(canonical_form(program), math.inf, "add terms") for program in plain]

    def result(self) -> Result | None:
        """None if no model keeps to the constraints. The front holds ever fewer of its terms."""
        if (growth := self._growth) is None:
            return None
        most = settings.growth.fitted_cells // len(growth.model.glm.design)
        chosen = self._finalist(growth, growth.model, self._problem.all_rows.thinned(most))
        if not self._check(chosen.estimate.program):
            return None
        held_out, front = self._held_out(growth), [chosen]
        for model in growth.smaller(self._budget):
            smaller = self._finalist(growth, model, self._rows)
            program = smaller.estimate.program
            if program.size < front[0].estimate.program.size and self._check(program):
                front[0].candidate.parent = smaller.candidate
                front.insert(0, smaller)
        front[-1] = replace(chosen, held_out=held_out, is_cut_off=growth.is_cut_off)
        rivals = (Rival(chosen.estimate, 1.0),)
        return Result(tuple(front), len(front) - 1, rivals, self._problem.copied_rows)

    def _links(self) -> Iterator[str]:
        """That of the user's loss. Otherwise effects add, or may multiply in a skewed amount."""
        noise, rules, target = self._problem.noise, self._problem.rules, self._rows.target
        asked = rules.restrictions
        may_bend = standard.exp in rules.primitives and not rules.dimensions
        if may_bend and noise.first.link != "identity":
            yield noise.first.link
            return
        yield "identity"
        centred = (target - target.mean()) / (np.ptp(target) or 1.0)
        is_skewed = np.mean(centred**3) > settings.growth.skew * np.std(centred) ** 3
        if may_bend and target.min() >= 0 and (is_skewed or (asked and asked.sign)):
            yield "log"

    def _grown(self, link: str, rows: Sample) -> Growth:
        rules = self._problem.rules
        vocabulary = Vocabulary(self._columns, rows.columns, rules, self._found, link == "log")
        room = self._max_size - (linked(Column(0, "x"), link).size - 1)
        return Growth(_family(link, rows), vocabulary, room).run(self._budget)

    def _expected_error(self, growth: Growth) -> float:
        """In nats of leave-one-out squared error, with its prices. An amount must stay one."""
        glm, rows = growth.model.glm, self._rows
        predicted = glm.family.means(glm.scores)[0]
        is_negative = rows.target.min() > 0 and predicted.min() <= 0
        errors = rows.residuals(predicted) / np.maximum(1 - glm.leverages, 0.01)
        loss = (errors @ errors) * (settings.growth.below_zero if is_negative else 1)
        prices = growth.prices(growth.model.terms).sum() + settings.prices.link * (
            growth.link == "log"
        )
        return len(rows) / 2 * math.log(loss + 1e-300) + prices

    def _program(self, growth: Growth, rows: Sample) -> Program:
        return linked(self._score(self._assembly(growth, growth.model, rows)).program, growth.link)

    def _assembly(self, growth: Growth, model: Model, rows: Sample) -> Assembly:
        return Assembly(model, growth.vocabulary, _family(growth.link, rows), rows.columns)

    def _score(self, assembly: Assembly, is_robust: bool = False) -> Score:
        return assembly.scores(table_names([c.name for c in self._problem.columns]), is_robust)[0]

    def _held_out(self, growth: Growth) -> HeldOutError:
        """Of models whose terms and constants are all found without those rows."""
        rows, is_series = self._rows, isinstance(self._rows.columns, Timeline)
        shuffled = np.random.default_rng(self._problem.seed).permutation(len(rows))
        predicted = np.full(len(rows), np.nan)
        for training, held in folds(np.arange(len(rows)) if is_series else shuffled, is_series):
            if self._budget.is_overdue():
                break
            seen = rows.take(training)
            program = self._program(self._grown(growth.link, seen), seen)
            if not self._budget.is_overdue():
                predicted[held] = evaluate(program, rows.take(held).columns)
        known = np.flatnonzero(np.isfinite(predicted))
        return (
            HeldOutError.of(rows.take(known), predicted[known], True)
            if len(known)
            else HeldOutError()
        )

    def _finalist(self, growth: Growth, model: Model, rows: Sample) -> Finalist:
        assembly, problem = self._assembly(growth, model, rows), self._problem
        glm = assembly.glm
        scatter = self._scatter(rows, glm.family.means(glm.scores)[0])
        is_expected = (
            scatter.kind == problem.noise.first.kind and growth.link == scatter.link == "identity"
        )
        is_robust = problem.robust_errors or not is_expected
        score = self._score(assembly, is_robust)
        program = linked(score.program, growth.link)
        predicted, count = evaluate(program, rows.columns), len(glm.design)
        scatter, loss = scatter.fitted(rows, predicted, count), rows.loss(predicted)
        fit = HeldOutError.of(rows, predicted, False)
        tables = [(lookups_of(addend.program), addend.spread) for addend in score.addends]
        estimate = AdditiveEstimate(
            program=program,
            values=np.array([addend.values[-1] for addend in score.addends]),
            spread=np.array([addend.spread[-1] for addend in score.addends]),
            blind=np.zeros((len(score.addends), 0)),
            thresholds=(Interval(math.nan, math.nan),) * len(cut_paths(program)),
            rows=len(rows),
            freedom=max(len(rows) - count, 1),
            rmse=fit.rmse,
            r2=fit.r2,
            likelihood=scatter,
            log_likelihood=scatter.log_likelihood(rows, predicted),
            robust=is_robust,
            tables={found[0].name: spread[:-1] for found, spread in tables if found},
        )
        candidate = Candidate(program, loss, "add terms" if model.terms else "mean")
        length = growth.length(model) - growth.length(growth.model)
        return Finalist(estimate, length, candidate, is_model=True, effects=score.effects)

    def _scatter(self, rows: Sample, predicted: np.ndarray) -> Likelihood:
        """The noise about a model, which its intervals follow."""
        some = np.arange(0, len(rows), 1 + len(rows) // _SCATTER_ROWS)
        noise = self._problem.noise
        fitted = Fitted(Column(0, "x"), noise.first, predicted[some])
        lengths = lengths_of_residuals(fitted, rows.take(some), noise)
        plain = (own for own in lengths if own.gives_mean and not own.is_correlated)
        return min(plain, key=lengths.__getitem__, default=noise.first)


def _family(link: str, rows: Sample) -> Family:
    weights = (rows.weights / rows.weights.max()) ** 2
    return _FAMILIES[link](rows.target[None], weights / weights.mean())
