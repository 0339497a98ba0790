"""Turn chosen terms into programs: fitted to all the rows, merged, ordered and rounded."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import count
from typing import NamedTuple

import numpy as np

from polyfunc.additive.factors import SWITCHES, Factor, Shape
from polyfunc.additive.families import Family
from polyfunc.additive.glm import Glm
from polyfunc.additive.growth import Model
from polyfunc.additive.vocabulary import Term, Vocabulary
from polyfunc.explain.terms import additive_form, summed
from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.sample import Sample
from polyfunc.inference.effects import Effect, effect_of, wald_test
from polyfunc.inference.present import with_digits
from polyfunc.language import standard
from polyfunc.language.canonical import terms_of
from polyfunc.language.program import (
    ZERO,
    Call,
    Lookup,
    Parameter,
    Product,
    Program,
    Threshold,
    columns_of,
    with_leaves,
)
from polyfunc.settings import settings

_FEWEST_DIGITS = 3
_COMPARED_ROWS = 2048
_CONVERGED = 1e-8  # nats


class Addend(NamedTuple):
    """A program with one fitted constant, or one table of them.

    Attributes:
        values: That constant; or the table's value for each level, and last that for any other.
        spread: A row for each of those. The rows of all addends are a factor of their covariance.
    """

    program: Program
    values: np.ndarray
    spread: np.ndarray


class Score(NamedTuple):
    """A sum of addends, with its terms in order of importance and its constant last."""

    addends: tuple[Addend, ...]
    effects: tuple[Effect, ...]

    @property
    def program(self) -> Program:
        return summed([addend.program for addend in self.addends])


class Assembly:
    """Fits a model's terms to these rows, which may be more than they were chosen on.

    Attributes:
        glm: That fit.
    """

    def __init__(
        self, model: Model, vocabulary: Vocabulary, family: Family, table: np.ndarray
    ) -> None:
        self._vocabulary, self._table = vocabulary, table
        self._rows = Sample(table, family.target[0], np.sqrt(family.weights))
        while True:
            values, self._centres, self._scales = vocabulary.design(model.terms, table)
            stretch = _against_luck(model, vocabulary)
            values /= stretch[:, None]
            self._scales *= stretch
            start = model.glm.coefficients * np.r_[np.ones(model.glm.intercepts), stretch]
            design = np.vstack([np.ones((model.glm.intercepts, len(family))), values])
            family = replace(family, dispersion=model.glm.family.dispersion)
            self.glm = replace(model.glm, family=family, design=design, coefficients=start).fitted(
                _CONVERGED
            )
            signs = np.array([vocabulary.sign(term) for term in model.terms], float)
            is_kept = signs * self.glm.coefficients[self.glm.intercepts :] >= 0
            if is_kept.all():
                break
            model = model.only(is_kept)  # more rows have turned these against a constraint
        self._model = model._replace(glm=self.glm)

    def scores(self, names: Iterator[str], is_robust: bool = False) -> list[Score]:
        """Tables take their `names` from there. Of competing scores, one needs no constant."""
        glm, first = self.glm, self.glm.intercepts
        # From the fit's coefficients to those in the columns' own units.
        linear = np.diag(np.r_[np.ones(first), 1 / self._scales])
        linear[glm.owners[first:], np.arange(first, len(linear))] = -self._centres / self._scales
        both = linear @ np.column_stack([glm.coefficients, _spread_of(glm, is_robust)])
        drafts = [self._addends(score, both) for score in range(first)]
        base = int(np.bincount(glm.owners).argmin()) if first > 1 else None
        level = 0.0 if base is None else both[base].copy()
        return [
            self._finished(score, addends, None if score == base else both[score] - level, names)
            for score, addends in enumerate(drafts)
        ]

    def _addends(self, score: int, both: np.ndarray) -> list[Addend]:
        """The terms on the levels of one category, times the same factors, become one table.

        `both` has each coefficient and then its spread. A table moves a part into the intercept's.
        """
        rows = np.flatnonzero(self.glm.owners == score)[1:]
        groups: dict[tuple[int | None, Term], list[tuple[Factor | None, int]]] = {}
        for term, row in zip(self._model.of_score(score), rows, strict=True):
            levels = [factor for factor in term if factor.shape is Shape.LEVELS]
            own = max(levels, key=lambda factor: factor.is_table, default=None)
            rest = tuple(factor for factor in term if factor is not own)
            groups.setdefault((own.column.index if own else None, rest), []).append((own, row))
        addends = []
        for (_, rest), members in groups.items():
            own, row = members[0]
            if own is None or (len(members) == 1 and not own.is_table):
                factors = (*filter(None, [own]), *rest)
                program = _times(Parameter(float(both[row, 0])), factors)
                addends.append(Addend(program, both[[row], 0], both[[row], 1:]))
                continue
            table = np.zeros((len(own.column.levels) + 1, both.shape[1]))
            for factor, row in members:
                table[list(factor.places if factor else ())] += both[row]
            if not rest:  # the commonest group is the reference, and a new level joins it
                _, tiers = np.unique(table[:-1, 0], return_inverse=True)
                common = np.bincount(tiers, self._vocabulary.axis(own).counts).argmax()
                reference = table[(tiers == common).argmax()].copy()
                table[:-1] -= reference
                both[score] += reference
            lookup = Lookup(Parameter(0.0), own.column, table[:-1, 0].copy())
            addends.append(Addend(_times(lookup, rest), table[:, 0], table[:, 1:]))
        return addends

    def _finished(
        self, score: int, addends: list[Addend], constant: np.ndarray | None, names: Iterator[str]
    ) -> Score:
        def named(leaf: Program) -> Program:
            return leaf.renamed(next(names), 0) if isinstance(leaf, Lookup) else leaf

        ordered = [
            addend._replace(program=with_leaves(addend.program, named))
            for addend in _by_importance(addends, self._rows)
        ]
        if constant is not None:
            ordered.append(Addend(Parameter(float(constant[0])), constant[:1], constant[None, 1:]))
        if not ordered:
            return Score((Addend(ZERO, np.empty(0), np.empty((0, len(self.glm.design)))),), ())
        rounded = self._rounded(ordered, self.glm.slopes.own(score))
        freedom = len(self._rows) - len(self.glm.design)
        effects, waiting = [], iter(rounded)
        for term in additive_form(summed([addend.program for addend in rounded])).terms:
            _, values, spreads = zip(*(next(waiting) for _ in terms_of(term)), strict=True)
            p = wald_test(
                np.concatenate(values),
                np.vstack(spreads),
                math.inf if self.glm.family.has_known_scale else freedom,
            )
            effects.append(effect_of(term, self._rows)._replace(p=p))
        return Score(tuple(rounded), tuple(effects))

    def _rounded(self, addends: list[Addend], curvature: np.ndarray) -> list[Addend]:
        """With the fewest digits that lose next to nothing. The constant makes up for the rest."""
        rows = np.arange(0, len(curvature), 1 + len(curvature) // _COMPARED_ROWS)
        table, weights = self._table.take(rows, axis=1), curvature[rows] + 1e-300
        programs = [addend.program for addend in addends]
        exact, allowed = (
            evaluate(summed(programs), table),
            settings.growth.rounding / curvature.sum(),
        )
        has_constant = not columns_of(programs[-1])
        for digits in range(_FEWEST_DIGITS, 18):
            shorter = [with_digits(program, digits) for program in programs]
            shifts = evaluate(summed(shorter), table) - exact
            mean = float(np.average(shifts, weights=weights)) * has_constant
            if np.average((shifts - mean) ** 2, weights=weights) <= 2 * allowed:
                break
        if has_constant:
            wanted = shorter[-1].parameters[0] - mean
            near = (with_digits(Parameter(wanted), count) for count in range(digits, 18))
            shorter[-1] = next(n for n in near if (n.parameters[0] - wanted) ** 2 <= allowed / 10)
        return [addend._replace(program=p) for addend, p in zip(addends, shorter, strict=True)]


def table_names(taken: Sequence[str]) -> Iterator[str]:
    """table1, table2, and so on, but for the names of columns."""
    return (name for number in count(1) if (name := f"table{number}") not in taken)


def _against_luck(model: Model, vocabulary: Vocabulary) -> np.ndarray:
    """What to divide each term by, so that the ridge takes off what its being picked has added.

    That is little of a strong term, and much of one that barely paid its price.
    """
    glm = model.glm
    luck = np.array(list(map(vocabulary.form_price, model.terms)))
    squares = glm.ridge * glm.coefficients[glm.intercepts :] ** 2
    return np.sqrt(1 + settings.growth.curse * luck / (squares + 1e-12))


def _spread_of(glm: Glm, is_robust: bool) -> np.ndarray:
    """A factor of the coefficients' covariance. A robust one holds under any variance (HC3)."""
    if not is_robust:
        return glm.whitener.T
    whitened = glm.whitener @ glm.design
    scores = whitened * glm.slopes.residuals[0] / np.maximum(1 - glm.leverages, 0.05)
    prior = glm.whitener * np.sqrt(glm.precisions(glm.hessian))
    strengths, axes = np.linalg.eigh(scores @ scores.T + prior @ prior.T)
    return glm.whitener.T @ axes * np.sqrt(strengths.clip(0))


def _times(coefficient: Program, factors: Sequence[Factor]) -> Program:
    """As `if(tests, coefficient*factors, 0)`, with only the parts that it needs."""
    # Constants are told apart by identity, so a factor that recurs needs knots of its own.
    own = [(factor.shape in SWITCHES, with_leaves(factor.program, _fresh)) for factor in factors]
    tests = [program.args[0] for is_switch, program in own if is_switch]
    others = [program for is_switch, program in own if not is_switch]
    flat = [part for p in others for part in (p.args if isinstance(p, Product) else (p,))]
    body = Product((coefficient, *flat)) if flat else coefficient
    if not tests:
        return body
    test = reduce(lambda a, b: Call(standard.both, (a, b)), tests)
    return Call(standard.choose, (test, body, ZERO))


def _fresh(leaf: Program) -> Program:
    return Threshold(leaf.value) if isinstance(leaf, Threshold) else leaf


def _by_importance(addends: list[Addend], rows: Sample) -> list[Addend]:
    """Those that read just the same column stay together, the largest first."""
    table = rows.thinned(4 * _COMPARED_ROWS).columns
    curves: dict[int, list[tuple[Addend, np.ndarray]]] = {}
    for place, addend in enumerate(addends):
        first, *others = columns_of(addend.program)
        key = -1 - place if others else first.index
        curves.setdefault(key, []).append((addend, evaluate(addend.program, table)))
    ranked = sorted(curves.values(), key=lambda curve: -np.std(sum(v for _, v in curve)))
    return [a for curve in ranked for a, _ in sorted(curve, key=lambda pair: -np.std(pair[1]))]
