"""Moves that undo a wrong turn. Unlike generalizations, they may fit worse than their root."""

import operator
from collections.abc import Iterator

import numpy as np

from polyfunc.fitting.robust import least_squares
from polyfunc.fitting.thresholds import place_thresholds, threshold_paths
from polyfunc.language import standard
from polyfunc.language.algebra import expanded
from polyfunc.language.canonical import add, call, indicator, multiply, power, rebuild, replace
from polyfunc.language.program import (
    ONE,
    ZERO,
    Call,
    Column,
    Constant,
    Number,
    Parameter,
    Power,
    Product,
    Program,
    Sum,
    Threshold,
    columns_of,
)
from polyfunc.language.types import Type
from polyfunc.schemes.scheme import Derived
from polyfunc.search.moves.linearization import Linearization
from polyfunc.settings import settings


def revisions(root: Linearization) -> Iterator[Derived]:
    if threshold_paths(root.program):
        yield Derived("move a threshold", place_thresholds(root.program, root.sample))
    if (straight := _straightened(root)) is not root.program:
        yield Derived("straighten", expanded(straight))
    for position, (path, node) in enumerate(root.nodes):
        parent = root.parent(path)
        if type(parent) is Sum:
            yield Derived("drop a term", replace(root.program, path, ZERO))
        if not root.is_arithmetic(path, node):
            continue
        if type(parent) is Product:
            yield Derived("drop a factor", _flattened(root, position))
        if type(node) is Power and isinstance(node.exponent, Number):
            yield from _limits_of_power(root, position, node)
        if type(parent) is Product and node.nesting and len(columns_of(node)) == 1:
            yield from _step(root, position, node)


def _flattened(root: Linearization, position: int) -> Program:
    """The root with a node replaced by its mean, weighted by its effect on the output."""
    importance = root.adjoints[position] ** 2
    typical = float(importance @ root.values[position] / importance.sum())
    return replace(root.program, root.nodes[position][0], Parameter(typical))


def _straightened(root: Linearization) -> Program:
    """With a line or a parabola for each function that hardly bends over the rows.

    Huge coefficients on such functions imitate plain terms, and only all at once can they cancel.
    """
    positions = {
        id(node): k for k, (path, node) in enumerate(root.nodes) if root.is_arithmetic(path, node)
    }

    def visit(node: Program) -> Program:
        args = [visit(arg) for arg in node.args]
        is_curve = node.parameters and (
            type(node) is Power or (type(node) is Call and len(args) == 1)
        )
        if is_curve and {id(node), id(node.args[0])} <= positions.keys():
            outer, inner = (root.values[positions[id(each)]] for each in (node, node.args[0]))
            if series := _series(args[0], inner, outer, type(node) is Power):
                return series
        return node if all(map(operator.is_, args, node.args, strict=True)) else rebuild(node, args)

    return visit(root.program)


def _series(argument: Program, x: np.ndarray, y: np.ndarray, is_power: bool) -> Program | None:
    """`y` as a short series in `x` or, for a power, in its logarithm, if it is nearly one."""
    ways = [(argument, x, 1), (argument, x, 2)]
    if is_power:
        ways[1] = call(standard.log, argument), np.log(x), 1
    for variable, values, degree in ways:
        if not (np.isfinite(values + y).all() and np.ptp(values)):
            continue
        middle = float(values.mean())
        powers = (values - middle) ** np.arange(degree + 1)[:, None]
        coefficients = least_squares(powers, y, np.ones(len(y)))
        if np.std(y - coefficients @ powers) < settings.moves.straight * y.std():
            offset = add(variable, Parameter(-middle))
            terms = (
                multiply(Parameter(c), power(offset, Constant(k)))
                for k, c in enumerate(coefficients.tolist())
            )
            return add(*terms)
    return None


def _limits_of_power(root: Linearization, position: int, node: Power) -> Iterator[Derived]:
    """A large power of a sum imitates an exponential, and a small power a logarithm."""
    path, exponent = root.nodes[position][0], root.values[position - 1, 0]
    typical = float(root.values[position - 2].mean())
    if not typical > 0:
        return
    scale = Parameter(float(np.float64(typical) ** exponent))
    if abs(exponent) > 2.5 and type(node.base) is Sum:
        rise = add(multiply(Parameter(exponent / typical), node.base), Parameter(-exponent))
        limit = multiply(scale, call(standard.exp, rise))
    elif abs(exponent) < 0.45:
        logarithm = call(standard.log, multiply(Parameter(1 / typical), node.base))
        limit = multiply(scale, add(ONE, multiply(Parameter(exponent), logarithm)))
    else:
        return
    yield Derived("take a limit", replace(root.program, path, limit))


def _step(root: Linearization, position: int, node: Program) -> Iterator[Derived]:
    """A curve that is flat but for a sudden rise imitates a threshold."""
    (column,), values = columns_of(node), root.values[position]
    if type(column) is not Column or column.type is not Type.NUMBER:
        return
    inputs = root.sample.columns[column.index]
    low, high = float(values[inputs.argmin()]), float(values[inputs.argmax()])
    share = (values - low) / (high - low)
    if np.mean(np.minimum(np.abs(share), np.abs(1 - share))) < 0.05:
        cut = Threshold(np.quantile(inputs, np.mean(share < 0.5)))
        rise = multiply(Parameter(high - low), indicator(call(standard.greater, column, cut)))
        stepped = replace(root.program, root.nodes[position][0], add(Parameter(low), rise))
        yield Derived("make a step", place_thresholds(stepped, root.sample))
