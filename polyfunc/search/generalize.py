"""Generalizing transformations: children that equal their root at neutral constants.

So none fits worse, and the score test tells which will fit better before any is fitted.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from polyfunc.fitting.evaluation import evaluate, parameter_positions, trace
from polyfunc.fitting.sample import Sample
from polyfunc.fitting.screen import Bank, Lead, Screen, in_turns, orthonormal_basis
from polyfunc.language.canonical import add, multiply, power, replace, split_factor, split_term
from polyfunc.language.program import (
    MINUS_ONE,
    Call,
    Column,
    Number,
    Parameter,
    Path,
    Power,
    Product,
    Program,
    Sum,
)
from polyfunc.language.scaling import loosen
from polyfunc.language.types import Type
from polyfunc.schemes import SCHEMES
from polyfunc.schemes.scheme import Derived, Hint
from polyfunc.tuning import T


class Site(NamedTuple):
    """A node to add to or, if `scales`, to multiply."""

    path: Path
    node: Program
    position: int
    scales: bool


class Linearization:
    """A loosened root on a sample: each node's values and adjoint, and the Jacobian's basis."""

    def __init__(self, root: Program, sample: Sample) -> None:
        self.program, self.sample = loosen(root), sample
        self.nodes = list(self.program.walk())
        self.values, self.adjoints = trace(self.program, sample.columns, sample.unit_weights)
        self.basis = orthonormal_basis(self.adjoints[parameter_positions(self.program)])
        residuals = sample.residuals(self.values[-1])
        self.residuals = residuals - (self.basis @ residuals) @ self.basis

    def parent(self, path: Path) -> Program | None:
        return self.program.at(path[:-1]) if path else None

    def is_arithmetic(self, path: Path, node: Program) -> bool:
        """Whether a node is a number that reaches the output with a slope."""
        above = (self.program.at(path[:depth]) for depth in range(len(path)))
        return (
            node.type is Type.NUMBER
            and not isinstance(node, Number)
            and all(ancestor.type is Type.NUMBER for ancestor in above)
        )

    def weights(self, site: Site) -> np.ndarray:
        adjoint = self.adjoints[site.position]
        return adjoint * self.values[site.position] if site.scales else adjoint

    def replaced(self, path: Path, derived: Derived) -> Derived:
        return Derived(derived.move, replace(self.program, path, derived.program))


def generalizations(
    root: Linearization, screen: Screen, rng: np.random.Generator, boldness: float = 1.0
) -> Iterator[Derived]:
    """The root's most promising children, at or near their neutral constants."""
    sums, terms, factors = _sites(root)
    parts = Bank.of(_parts(root), root.sample.columns)
    sites = sums + terms
    weights = np.array([root.weights(site) for site in sites])
    leads = screen.leads(weights, root.basis, root.residuals, T("keep", 4), parts)

    for lead in _choose([lead for lead in leads if not sites[lead.site].scales], T("nadd", 8)):
        yield _with_term(root, sites[lead.site], lead.program)

    scaling = _choose([lead for lead in leads if sites[lead.site].scales], T("nmul", 5))
    for rank, lead in enumerate(scaling):
        site = sites[lead.site]
        hint = _hint(root, site, lead.program, boldness)
        for scheme in SCHEMES:
            yield from (root.replaced(site.path, new) for new in scheme.generalizations(hint))
            if rank < T("nlim", 2):
                yield from (root.replaced(site.path, new) for new in scheme.limits(hint))

    if factors:
        weights = np.array([root.weights(site) for site in factors])
        nearby = Screen(screen.shifts, screen.shifts, screen.shifts, screen.price)
        for lead in _choose(
            nearby.leads(weights, root.basis, root.residuals, 2, climbs=0), T("nshift", 4)
        ):
            yield _with_term(root, factors[lead.site], lead.program)

    # A node as its own hint is wrapped in a function: u becomes f(c*u)/c.
    wrappable = [site for site in sites + factors if site.node.args and site.node.nesting < 2]
    for index in rng.permutation(len(wrappable))[: T("nwrap", 1)]:
        site = wrappable[index]._replace(scales=True)
        hint = _hint(root, site, site.node, boldness)
        for scheme in SCHEMES:
            yield from (root.replaced(site.path, new) for new in scheme.limits(hint))
    yield from _freed_exponents(root)


def _sites(root: Linearization) -> tuple[list[Site], list[Site], list[Site]]:
    """Sums that can take a term, terms that can take a factor, and factors that can be shifted."""
    sums, terms, factors = [], [], []
    for position, (path, node) in enumerate(root.nodes):
        parent = root.parent(path)
        if path and not root.is_arithmetic(path, node):
            continue
        if type(node) is Sum or parent is None or type(parent) is Call:
            sums.append(Site(path, node, position, scales=False))
        elif type(node) in (Column, Call) or (type(node) is Power and type(node.base) is Column):
            factors.append(Site(path, node, position, scales=False))
        if type(node) is Product or parent is None:
            terms.append(Site(path, node, position, scales=True))
    return sums, terms, factors


def _parts(root: Linearization) -> list[Program]:
    """The root's own calls, sums and monomials, and their reciprocals: laws reuse their parts."""
    parts: dict[Program, None] = {}
    for path, node in root.nodes:
        if node.args and root.is_arithmetic(path, node):
            part = multiply(*split_term(node)[1])
            parts.update({part: None, power(part, MINUS_ONE): None})
    return [part for part in parts if 2 * part.size < root.program.size + 12]


def _choose(leads: list[Lead], count: int) -> list[Lead]:
    """The very best leads, and then the best of each site."""
    best = leads[: count // 2]
    return best + in_turns(leads[count // 2 :])[: count - len(best)]


def _with_term(root: Linearization, site: Site, term: Program) -> Derived:
    grown = add(site.node, multiply(Parameter(0.0), loosen(term)))
    return root.replaced(site.path, Derived("add a term", grown))


def _hint(root: Linearization, site: Site, program: Program, boldness: float) -> Hint:
    values = evaluate(program, root.sample.columns)
    rising = bool((root.weights(site) * values) @ root.residuals > 0)
    return Hint(site.node, program, values, rising, boldness)


def _freed_exponents(root: Linearization) -> Iterator[Derived]:
    for position, (path, node) in enumerate(root.nodes):
        if type(root.parent(path)) is Product or not path:
            base, exponent = split_factor(node)
            of_base = position if base is node else position - 2
            if base.args and not exponent.parameters and root.values[of_base].min() > 0:
                freed = power(base, Parameter(exponent.value))
                yield root.replaced(path, Derived("free an exponent", freed))
