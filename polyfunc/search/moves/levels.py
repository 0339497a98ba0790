"""The changes to a formula that a search over the levels of a category tries."""

import math
from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.language.canonical import terms_of
from polyfunc.language.loops import Loop
from polyfunc.language.program import (
    MINUS_ONE,
    Column,
    Lookup,
    Parameter,
    Power,
    Product,
    Program,
    Sum,
    columns_of,
    lookups_of,
    population_of,
    with_leaves,
)
from polyfunc.language.rules import Rules
from polyfunc.language.types import Type
from polyfunc.model.candidate import Candidate, log_loss
from polyfunc.model.levels import MixedModel
from polyfunc.model.measurement import Even
from polyfunc.model.pooling import largest_levels, started_from
from polyfunc.schemes.shape_fits import fit_shapes
from polyfunc.selection.entry import Entry
from polyfunc.selection.prior import cost_of_choice
from polyfunc.settings import settings
from polyfunc.stats.constants import Constants, constant_names

_FEWEST_LEVELS = 4  # through fewer, a formula with two constants would pass by chance


def named(program: Program) -> Program:
    """Its lookups under the names that their places among its constants give them."""
    unnamed = with_leaves(
        program, lambda n: Parameter(n.value, None, n.tie) if isinstance(n, Lookup) else n
    )
    names = iter([name for name, node in constant_names(unnamed) if node.parameters])

    def rename(leaf: Program) -> Program:
        name = next(names) if leaf.parameters else None
        return leaf.renamed(name, leaf.tie) if isinstance(leaf, Lookup) else leaf

    return with_leaves(program, rename)


def with_new_constants(program: Program) -> Iterator[tuple[Program, Parameter]]:
    """The same function with a constant that levels often differ in: a baseline, scale or delay."""
    level, scale, delay = Parameter(0.0), Parameter(1.0), Parameter(0.0, tie=_new_tie(program))
    yield Sum((*terms_of(program), level)), level
    yield Product((scale, *(program.args if type(program) is Product else (program,)))), scale
    numbers = [column for column in columns_of(program) if column.type is Type.NUMBER]
    if len(numbers) == 1 and not any(isinstance(node, Loop) for node in program.nodes()):
        delayed = Sum((numbers[0], Product((MINUS_ONE, delay))))
        yield with_leaves(program, lambda leaf: delayed if leaf == numbers[0] else leaf), delay


def gain_from_levels(entry: Entry, category: Column, sample: Sample) -> float:
    """About how many nats it would gain if one constant, or a baseline, varied by the category."""
    program = Sum((population_of(entry.candidate.program), Parameter(0.0)))
    predicted = evaluate(program, sample.columns)
    return float(MixedModel(program, Even(), sample, predicted, category).score_tests().max())


def with_one_shared(program: Program) -> Iterator[Program]:
    """With one value for all the levels, in each of its lookups in turn."""
    for node in lookups_of(program):
        yield _with_instead(program, node, Parameter(node.value, None, node.tie))


def is_property(column: Column, category: Column, sample: Sample) -> bool:
    """Whether it is the same on all the rows of a level, as a subject's weight is."""
    codes, values = sample.columns[category.index].astype(np.intp), sample.columns[column.index]
    of_level = np.zeros(len(category.levels))
    of_level[codes] = values
    return bool((of_level[codes] == values).all())


def by_properties(
    program: Program, columns: list[Column], sample: Sample
) -> Iterator[tuple[Program, float]]:
    """With a lookup replaced by a formula in a property of the levels, and what that form costs.

    Each lookup takes the one that it follows most closely.
    """
    for node in lookups_of(program):
        codes = sample.columns[node.column.index].astype(np.intp)
        present, firsts = np.unique(codes, return_index=True)
        values = node.values[present]
        properties = [
            (abs(np.corrcoef(own, values)[0, 1]), column, own)
            for column in columns
            if type(column) is Column and column.type is Type.NUMBER
            for own in [sample.columns[column.index][firsts]]
            if np.ptp(own) and is_property(column, node.column, sample)
        ]
        if len(present) >= _FEWEST_LEVELS and properties:
            _, column, own = max(properties, key=itemgetter(0))
            for law in _laws(column, own, values, _new_tie(program)):
                cost = settings.levels.cost_of_property * len(law.parameters)
                yield _with_instead(program, node, law), cost + cost_of_choice(column)


def _laws(column: Column, x: np.ndarray, y: np.ndarray, tie: int) -> Iterator[Program]:
    """A proportion, a line and a power. Their constants are tied, should the lookup repeat."""
    yield Product((Parameter(x @ y / (x @ x), tie=tie), column))
    slope, level = _line(x, y)
    yield Sum((Product((Parameter(slope, tie=tie), column)), Parameter(level, tie=tie + 1)))
    if x.min() > 0 and (y * y[0] > 0).all():
        power, logarithm = _line(np.log(x), np.log(np.abs(y)))
        scale = Parameter(np.sign(y[0]) * np.exp(logarithm), tie=tie)
        yield Product((scale, Power(column, Parameter(power, tie=tie + 1))))


def _line(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    slope = np.cov(x, y)[0, 1] / x.var(ddof=1)
    return slope, y.mean() - slope * x.mean()


def _new_tie(program: Program) -> int:
    return 1 + max((node.tie for node in Constants(program).nodes), default=0)


def _with_instead(program: Program, node: Lookup, other: Program) -> Program:
    def replace(leaf: Program) -> Program:
        return other if isinstance(leaf, Lookup) and leaf.name == node.name else leaf

    return named(_flattened(with_leaves(program, replace)))


def _flattened(node: Program) -> Program:
    """With no sum directly inside a sum, nor a product inside a product."""
    args = [_flattened(arg) for arg in node.args]
    if type(node) in (Sum, Product):
        args = [part for arg in args for part in (arg.args if type(arg) is type(node) else [arg])]
    return node.with_args(tuple(args))


def fitted_level_by_level(
    variable: Column, category: Column, sample: Sample, rules: Rules, fitter: Fitter
) -> Iterator[Candidate | None]:
    """The standard shapes that best fit the levels one at a time, with all their constants freed.

    It yields None to pause.
    """
    fits: dict[tuple[str, bytes], list[Candidate]] = defaultdict(list)
    gains: dict[tuple[str, bytes], float] = defaultdict(float)
    for rows in largest_levels(category, sample, settings.levels.rows_alone):
        shapes = fit_shapes(variable, rows.thinned(settings.rows.exploring), rules, fitter)
        for shape in (s for s in shapes if s.program.size <= settings.levels.longest_form):
            key = shape.move, shape.program.code
            fits[key].append(shape)
            gain = len(rows) * (log_loss(rows.spread) - shape.log_loss)
            gains[key] += gain - 2 * len(Constants(shape.program)) * math.log(len(rows))
        yield None
    for key in sorted(gains, key=gains.__getitem__, reverse=True)[: settings.levels.children]:
        first = fits[key][0]
        constants = Constants(first.program)
        freed = constants.replaced(
            [Lookup(Parameter(node.value, None, node.tie), category) for node in constants.nodes]
        )
        program = started_from(named(freed), [fit.program for fit in fits[key]], sample)
        yield Candidate(program, math.inf, first.move, first, first.form)
