"""Seeded random programs, and an evaluator that shares no code with the kernels."""

import operator
from functools import reduce

import numpy as np

from polyfunc.fitting.sample import Sample
from polyfunc.language import canonical, standard
from polyfunc.language.program import (
    Call,
    Column,
    Constant,
    Level,
    Number,
    Parameter,
    Power,
    Product,
    Sum,
    Threshold,
)
from polyfunc.language.types import Type

X = Column(0, "x", positive=True)
Y = Column(1, "y", positive=True)
Z = Column(2, "z")
FLAG = Column(3, "flag", Type.BOOLEAN)
KIND = Column(4, "kind", Type.CATEGORY, levels=("a", "b", "c"))
COLUMNS = [X, Y, Z, FLAG, KIND]

NUMPY = {
    **{function.name: getattr(np, function.name) for function in standard.FUNCTIONS},
    "abs": np.abs,
    "greater": np.greater,
    "less": np.less,
    "equals": np.equal,
    "both": np.logical_and,
    "either": np.logical_or,
    "not": np.logical_not,
    "if": np.where,
}


def random_rows(count, seed=0):
    """Values for `COLUMNS`, one row of the array for each."""
    rng = np.random.default_rng(seed)
    positive, signed = rng.uniform(0.5, 3, (2, count)), rng.uniform(-2, 2, count)
    return np.vstack([positive, signed, rng.integers(2, size=count), rng.integers(3, size=count)])


def sample_of(rows, target, weights=None):
    return Sample(rows, target, np.ones(len(target)) if weights is None else weights)


def reference(program, rows):
    """The program's values, by NumPy."""
    if isinstance(program, Column):
        return rows[program.index]
    if isinstance(program, Number):
        return np.full(rows.shape[1], program.value)
    args = [reference(arg, rows) for arg in program.args]
    with np.errstate(all="ignore"):
        if isinstance(program, Call):
            return NUMPY[program.primitive.name](*args).astype(float)
        combine = {Sum: operator.add, Product: operator.mul, Power: operator.pow}[type(program)]
        return reduce(combine, args)


def canonicalized(program):
    return canonical.rebuild(program, [canonicalized(arg) for arg in program.args])


def raw_programs(count, rows, seed=0):
    """Trees as they were drawn, not canonical. Every node is finite and moderate on the rows."""
    rng, programs = np.random.default_rng(seed), []
    while len(programs) < count:
        program = _number(rng, 4)
        nodes = program.nodes()
        if 3 < program.size < 40 and all(np.abs(reference(n, rows)).max() < 300 for n in nodes):
            programs.append(program)
    return programs


def is_well_typed(program):
    """Whether it is a number, and every node is fed what it takes."""

    def is_fed(node):
        wanted = node.primitive.inputs if isinstance(node, Call) else [Type.NUMBER] * len(node.args)
        return [arg.type for arg in node.args] == list(wanted)

    return program.type is Type.NUMBER and all(map(is_fed, program.nodes()))


def _pick(rng, options):
    return options[rng.integers(len(options))]


def _number(rng, depth):
    kind = rng.random()
    if depth == 0 or kind < 0.2:
        exact = Constant(_pick(rng, [2, -1, 0.5, -1.5, 3, np.pi, (2 * np.pi) ** -0.5]))
        return _pick(rng, [X, X, Y, Z, exact, *[Parameter(rng.uniform(-2, 2))] * 2])
    if kind < 0.65:
        args = tuple(_number(rng, depth - 1) for _ in range(rng.integers(2, 4)))
        return _pick(rng, [Sum, Product])(args)
    first = _number(rng, depth - 1)
    if kind < 0.8:
        exact = Constant(_pick(rng, [2, 3, -1, -2, 0.5, -0.5, 1.5]))
        return Power(first, _pick(rng, [exact, exact, exact, Parameter(rng.uniform(-2, 2)), Z]))
    if kind < 0.96:
        common = (standard.exp, standard.log, standard.sin, standard.cos, standard.absolute)
        return Call(_pick(rng, standard.FUNCTIONS + 2 * common), (first,))
    branches = _pick(rng, [(first, _number(rng, depth - 1)), (Constant(1), Constant(0))])
    return Call(standard.choose, (_condition(rng, 2), *branches))


def _condition(rng, depth):
    kind = rng.integers(5 if depth else 3)
    if kind == 0:
        return FLAG
    if kind == 1:
        return Call(standard.equals, (KIND, Level(KIND, int(rng.integers(3)))))
    if kind == 2:
        compare = _pick(rng, [standard.greater, standard.less])
        return Call(compare, (_pick(rng, [X, Z]), Threshold(rng.uniform(-1, 2))))
    if kind == 3:
        return Call(standard.negation, (_condition(rng, depth - 1),))
    parts = _condition(rng, depth - 1), _condition(rng, depth - 1)
    return Call(_pick(rng, [standard.both, standard.either]), parts)
