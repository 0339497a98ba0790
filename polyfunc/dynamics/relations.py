"""Constants that the data show to be one: a flow from one state to another, or a plain 1."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from polyfunc.dynamics.terms import Equations
from polyfunc.language.program import (
    MINUS_ONE,
    ONE,
    Constant,
    Lookup,
    Parameter,
    Power,
    Product,
    Program,
    Sum,
    tied_by_name,
    with_leaves,
)
from polyfunc.language.reading import arrange
from polyfunc.settings import settings
from polyfunc.stats.constants import Constants, name_prefix


class Relation(NamedTuple):
    """That `values[place]` is `sign*values[other]` or, if `other` is -1, `sign` itself."""

    place: int
    other: int
    sign: float
    cost: float


def likely_relations(
    equations: Equations, slots: np.ndarray, values: np.ndarray, covariance: np.ndarray
) -> tuple[list[Relation], float]:
    """Those that pay, one after another, by the ratio of Savage and Dickey; and the nats saved."""
    point = np.r_[values, 1.0]
    spread = np.zeros((len(point), len(point)))
    spread[:-1, :-1] = covariance
    offered = list(_offers(equations, slots, values))
    if not offered:
        return [], 0.0
    places, others, signs, costs = map(np.array, zip(*offered, strict=True))
    contrasts = np.eye(len(point))[places] - signs[:, None] * np.eye(len(point))[others]
    least = 1e-6 * np.einsum("ij,ij->i", contrasts @ spread, contrasts)
    chosen: list[Relation] = []
    saved = 0.0
    while True:
        gaps, moves = contrasts @ point, contrasts @ spread
        variances = np.einsum("ij,ij->i", moves, contrasts)
        gains = (np.log(point[places] ** 2 / variances) + 1 - gaps**2 / variances) / 2 - costs
        best = int(np.where(variances > least, np.nan_to_num(gains), 0.0).argmax())
        if not (gains[best] > 0 and variances[best] > least[best]):
            return chosen, saved
        chosen.append(offered[best])
        saved += float(gains[best])
        point = point - moves[best] * gaps[best] / variances[best]
        spread = spread - np.outer(moves[best], moves[best]) / variances[best]


def _offers(equations: Equations, slots: np.ndarray, values: np.ndarray) -> Iterator[Relation]:
    tuned, signs, coefficients, first = settings.terms, np.sign(values).tolist(), [], 0
    for row, equation in enumerate(equations):
        for _, body in equation:
            coefficients.append((int(slots[first]), row, body))
            first += 1 + len(body.parameters)
    sizes = np.abs(values).tolist()
    for place, size in enumerate(sizes):
        if 0.5 < size < 2:
            yield Relation(place, -1, signs[place], tuned.unit)
    for (a, row, body), (b, other_row, other_body) in combinations(coefficients, 2):
        if sizes[b] / 2 < sizes[a] < 2 * sizes[b]:
            sign = signs[a] * signs[b]
            if body == other_body:
                yield Relation(b, a, sign, tuned.flow if sign < 0 else tuned.equal)
            elif row == other_row and sign < 0:
                yield Relation(b, a, sign, tuned.equal)


def imposed(system: Program, relations: Sequence[Relation]) -> Program:
    """The system with these relations made exact, in reading order, with its constants named."""
    constants = Constants(system)
    # Each constant is a sign times a root, which is another constant or else the number 1.
    roots = [*range(len(constants)), -1]
    for place, other, _, _ in relations:
        joined = {roots[place], roots[other]}
        roots = [min(joined) if root in joined else root for root in roots]
    nodes: list[Program] = []
    for node, root in zip(constants.nodes, roots, strict=False):
        if root < 0:
            nodes.append(Constant(math.copysign(1.0, node.value)))
        elif roots.count(root) == 1:
            nodes.append(node.renamed(str(root), 0))
        else:
            size = Parameter(abs(constants.nodes[root].value), str(root))
            nodes.append(size if node.value > 0 else Product((MINUS_ONE, size)))
    sides = Sum(tuple(arrange(_tidied(side)) for side in constants.replaced(nodes).args))
    order = dict.fromkeys(node.name for node in Constants(sides).nodes)
    names = {name: f"{name_prefix(sides)}{number}" for number, name in enumerate(order, 1)}
    return tied_by_name(
        with_leaves(
            sides, lambda n: n.renamed(names[n.name], 0) if isinstance(n, Parameter | Lookup) else n
        )
    )


def _tidied(node: Program) -> Program:
    """Without the factors of 1, products within products, and sums of one term."""
    if not node.args:
        return node
    args = [_tidied(arg) for arg in node.args]
    if type(node) is Product:
        flat = [part for arg in args for part in (arg.args if type(arg) is Product else [arg])]
        args = [part for part in flat if part != ONE] or [ONE]
    if type(node) is Power and args[1] == ONE:
        return args[0]
    return (
        args[0] if type(node) in (Sum, Product) and len(args) == 1 else node.with_args(tuple(args))
    )
