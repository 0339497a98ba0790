"""The formulas that constrained least squares starts from, and the rule that it ends with."""

from functools import reduce

import numpy as np
lazy from scipy import optimize

from polyfunc.additive.families import Bernoulli
from polyfunc.classify.examples import Examples
from polyfunc.classify.logic import equalities
from polyfunc.classify.rule import Branch, Rule, last_branches
from polyfunc.explain.terms import summed
from polyfunc.explain.text import groups_of
from polyfunc.fitting.evaluation import evaluate
from polyfunc.language import standard
from polyfunc.language.canonical import indicator, is_call, multiply
from polyfunc.language.program import (
    ZERO,
    Call,
    Column,
    Level,
    Lookup,
    Number,
    Parameter,
    Product,
    Program,
    Sum,
    Threshold,
)
from polyfunc.language.reading import arrange
from polyfunc.language.types import Type
from polyfunc.settings import settings
from polyfunc.stats.constants import Constants

MOST_TERMS = 200
_FEWEST_DIGITS = 4
_UNNOTICED = 1e-3  # how far rounding may move a row's tanh(f)


def linear_form(columns: list[Column], table: np.ndarray) -> Program:
    """A term for each number that varies and each level but the commonest, then a constant."""
    terms: list[Program] = []
    for column in (column for column in columns if np.ptp(table[column.index])):
        if column.type is Type.NUMBER:
            terms.append(column)
        else:
            tests = equalities(column, table[column.index])
            terms += map(indicator, tests[1:] or tests)
    if len(terms) > MOST_TERMS:
        raise ValueError(
            f"A linear formula would have {len(terms)} terms, and the limit is {MOST_TERMS}."
            " Give a formula, or refine a rule from SymbolicClassifier."
        )
    return Sum((*[arrange(multiply(Parameter(0.0), term)) for term in terms], Parameter(0.0)))


def refinable_form(rule: Rule, columns: list[Column]) -> Program:
    """A two-class rule's score over these columns, times a constant, plus a constant."""
    branch = rule.branches[0]
    if len(rule.branches) != 2 or not branch.has_cut:
        raise ValueError(
            "Only a two-class rule that compares a formula with a threshold can be refined."
        )
    scale = 0.25 if branch.outcome else -0.25  # from log-odds to about -1 or +1
    score = _over(branch.score, {column.name: column for column in columns})
    slope, intercept = Parameter(scale * branch.slope), Parameter(scale * branch.intercept)
    return Sum((Product((slope, score)), intercept))


def _over(node: Program, columns: dict[str, Column]) -> Program:
    """The program, reading another table's columns of the same names."""
    if isinstance(node, Lookup):  # each group of levels gets a constant of its own
        node = summed([_group(node.column, *group) for group in groups_of(node).items()])
    if isinstance(node, Column):
        if node.name not in columns or columns[node.name].type is not node.type:
            raise ValueError(f"The rule needs a {node.type.value} column {node.name!r}.")
        return columns[node.name]
    column, *others = args = [_over(arg, columns) for arg in node.args] or [node]
    if is_call(node, standard.equals) and isinstance(column, Column):
        (level,) = others
        assert isinstance(level, Level)
        if level.label not in column.levels:
            raise ValueError(f"The rule needs the category {level.label!r} of {column.name!r}.")
        args[1] = Level(column, column.levels.index(level.label))
    return node.with_args(tuple(args))


def _group(column: Column, value: float, labels: list[str]) -> Program:
    levels = (Level(column, column.levels.index(label)) for label in labels)
    tests = (Call(standard.equals, (column, level)) for level in levels)
    test = reduce(lambda a, b: Call(standard.either, (a, b)), tests)
    return Call(standard.choose, (test, Parameter(value), ZERO))


def rule_of(program: Program, rows: Examples, as_written: bool) -> Rule:
    """The second class where the program is positive, with probabilities from a logistic fit.

    Unless it is to stay as written, its last term becomes the threshold.
    """
    program = _rounded(program, rows.columns)
    truth = np.array([rows.labels == 0, rows.labels == 1], float)
    if not np.ptp(evaluate(program, rows.columns)):
        return Rule(last_branches(truth @ rows.weights, [0, 1]))
    score, side = program, standard.greater
    cut: Number = ZERO
    if not as_written:
        *terms, constant = program.args
        score, level = Sum(tuple(terms)) if len(terms) > 1 else terms[0], -constant.parameters[0]
        if type(score) is Product and score.args[0].parameters[0]:
            scale, *factors = score.args
            score = Product(tuple(factors)) if len(factors) > 1 else factors[0]
            side = side if scale.positive else standard.less
            level = _same_cut(evaluate(score, rows.columns), level / scale.parameters[0])
        cut = Threshold(level)
    slope = _slope(evaluate(score, rows.columns) - cut.value, side is standard.greater, rows)
    return Rule((Branch(1, score, slope, -slope * cut.value, Call(side, (score, cut))), Branch(0)))


def _slope(margins: np.ndarray, rises: bool, rows: Examples) -> float:
    """That of the likeliest log-odds which are even at the threshold, under a weak prior."""
    unit = float(np.abs(margins).mean()) * (1 if rises else -1)
    family = Bernoulli(rows.labels[None] * 1.0, rows.weights)

    def loss(slope: float) -> float:
        return family.loss(slope * margins[None] / unit) + settings.growth.least_ridge * slope**2

    return float(optimize.minimize_scalar(loss, bounds=(1e-3, 1e3)).x) / unit


def _same_cut(scores: np.ndarray, cut: float) -> float:
    """The cut in the fewest digits that leave every row on its side."""
    decimals = (float(f"{cut:.{digits}g}") for digits in range(_FEWEST_DIGITS, 18))
    return next(c for c in decimals if (np.sign(scores - c) == np.sign(scores - cut)).all())


def _rounded(program: Program, table: np.ndarray) -> Program:
    constants, exact = Constants(program), evaluate(program, table)
    for digits in range(_FEWEST_DIGITS, 17):
        shorter = constants.at(np.array([float(f"{v:.{digits}g}") for v in constants.values]))
        values = evaluate(shorter, table)
        moved = np.abs(np.tanh(values) - np.tanh(exact)).max()
        if moved < _UNNOTICED and ((values > 0) == (exact > 0)).all():
            return shorter
    return program
