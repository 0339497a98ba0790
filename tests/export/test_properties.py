"""Every export of random well-typed formulas and rules gives what `predict` gives."""

import copy
import json

import numpy as np
import pandas as pd
import pytest
import sympy

from polyfunc import SymbolicClassifier
from polyfunc.classify.rule import Branch, Rule
from polyfunc.fitting.evaluation import evaluate_all
from polyfunc.language import standard
from polyfunc.language.optional import OPTIONAL
from polyfunc.language.program import (
    Call,
    Constant,
    Level,
    Lookup,
    Parameter,
    Power,
    Product,
    Sum,
    Threshold,
)
from polyfunc.language.types import Type
from tests.export.exported import assert_agrees, fitted, having, predicted

SEED, BY_LEVEL, FORMULAS, RULES, ROWS = 0, 12, 80, 30, 40
FUNCTIONS = [*standard.FUNCTIONS, standard.absolute, *OPTIONAL.values()]


class Dealer:
    """Draws programs over a table's columns."""

    def __init__(self, columns):
        self.rng = np.random.default_rng(SEED)
        self.columns = {kind: [c for c in columns if c.type is kind] for kind in Type}
        self.lookups = []

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def with_lookups(self, depth):
        """A number that may use two constants for each level of a category, and uses one."""
        column = self.pick(self.columns[Type.CATEGORY])
        self.lookups = [
            Lookup(Parameter(self.rng.normal(), name, tie), column, self.rng.normal(size=3))
            for tie, name in enumerate(["A", "np"], 1)
        ]
        return self.pick([Sum, Product])((self.lookups[0], self.number(depth)))

    def number(self, depth):
        kind = self.pick(["leaf", "chain", "chain", "power", "call", "call", "if", "if"])
        if kind == "leaf" and self.lookups:
            return self.pick(self.lookups)
        if depth == 0 or kind == "leaf":
            return self.pick([*self.columns[Type.NUMBER]])
        if kind == "chain":
            parts = [self.number(depth - 1) for _ in range(2)]
            return self.pick([Sum, Product])((Parameter(self.rng.normal()), *parts))
        if kind == "power":
            exponents = [*map(Constant, (2, -1, -2, 0.5, -1.5, 5)), self.number(0)]
            return Power(self.number(depth - 1), self.pick(exponents))
        return self.call(standard.choose if kind == "if" else self.pick(FUNCTIONS), depth)

    def condition(self, depth):
        kind = self.rng.integers(5 if depth else 2)
        if kind == 0:
            return self.pick(self.columns[Type.BOOLEAN])
        if kind == 1:
            column = self.pick(self.columns[Type.CATEGORY])
            level = Level(column, int(self.rng.integers(len(column.levels))))
            return Call(standard.equals, (column, level))
        if kind == 2:
            return self.call(self.pick([standard.both, standard.either, standard.negation]), depth)
        return self.test_of(self.number(depth))

    def test_of(self, score):
        compare = self.pick([standard.greater, standard.less])
        return Call(compare, (score, Threshold(self.rng.normal())))

    def call(self, primitive, depth):
        draw = {Type.NUMBER: self.number, Type.BOOLEAN: self.condition}
        return Call(primitive, tuple(draw[kind](depth - 1) for kind in primitive.inputs))

    def rule(self):
        scores = [Sum((Parameter(self.rng.normal()), self.number(3))) for _ in range(3)]
        if self.rng.random() < 0.4:
            return Rule(tuple(Branch(k, score) for k, score in enumerate(scores)), False)
        tested = [Branch(k, score, test=self.test_of(score)) for k, score in enumerate(scores[:2])]
        return Rule((*tested, Branch(2)))


@pytest.fixture(scope="module")
def table():
    """Each kind of column with gaps and without, with zeros and negative numbers."""
    rng = np.random.default_rng(SEED)
    return pd.DataFrame(
        {
            "x": rng.normal(size=ROWS),
            "n": rng.integers(-2, 4, ROWS),
            "dose": np.where(rng.random(ROWS) < 0.2, np.nan, rng.uniform(0, 3, ROWS)),
            "flag": rng.random(ROWS) < 0.5,
            "smoker": pd.array(rng.choice([None, True, True, False], ROWS), "boolean"),
            "kind": rng.choice([*"abc"], ROWS),
            "site": rng.choice([None, "north", "south"], ROWS),
        }
    )


@pytest.fixture(scope="module")
def models(table):
    regressor = fitted(table)
    classifier = SymbolicClassifier(method="linear").fit(table, table.kind)
    dealer = Dealer(regressor.schema_.columns)
    models = [having(regressor, dealer.number(4)) for _ in range(FORMULAS)]
    for _ in range(RULES):
        models.append(copy.copy(classifier))
        models[-1].rule_ = dealer.rule()
    return [having(regressor, dealer.with_lookups(3)) for _ in range(BY_LEVEL)] + models


def values_of_nodes(model, table):
    programs = model.rule_.programs if hasattr(model, "rule_") else [model.program_]
    nodes = [node for program in programs for node in program.nodes()]
    return evaluate_all(nodes, model.schema_.encode(table))


def test_code(export, models, table):
    for model in models:
        assert_agrees(export, model, table)


def test_sympy_where_every_step_is_defined(models, table):
    cells = table.fillna({"site": "(missing)"}).astype({"n": float})
    for model in models:
        expression = model.to_sympy()
        symbols = list(expression.free_symbols)
        given = [
            cells[s.name].to_numpy() if s.name in cells else json.loads(s.name) for s in symbols
        ]
        with np.errstate(all="ignore"):
            values = np.broadcast_to(sympy.lambdify(symbols, expression)(*given), ROWS)
        expected = predicted(model, table)
        if hasattr(model, "classes_"):
            expected = pd.Index(model.classes_).get_indexer(expected)
        rows = np.isfinite(values_of_nodes(model, table)).all(axis=0)
        np.testing.assert_allclose(
            values[rows], expected[rows], 1e-7, 1e-9, err_msg=model.to_text()
        )


def test_text_reads_back(models, table):
    for model in models[: BY_LEVEL + FORMULAS]:
        assert_agrees(lambda m, rows: predicted(having(m, m.to_text()), rows), model, table)
