"""Generalizing transformations: children that equal their root at neutral constants.

So none fits worse, and the score test tells which will fit better before any is fitted.
"""

from collections.abc import Iterator

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.screen import Bank, Lead, Screen, in_turns
from polyfunc.language.canonical import add, multiply, power, split_term
from polyfunc.language.loops import Fold
from polyfunc.language.program import (
    MINUS_ONE,
    ONE,
    Call,
    Column,
    Parameter,
    Power,
    Product,
    Program,
    Sum,
)
from polyfunc.language.scaling import loosen
from polyfunc.schemes import SCHEMES
from polyfunc.schemes.scheme import Derived, Hint, Inputs
from polyfunc.search.moves.linearization import Linearization, Site
from polyfunc.search.moves.reshape import inner_variables
from polyfunc.settings import settings


def generalizations(
    root: Linearization,
    inputs: Inputs,
    screen: Screen,
    rng: np.random.Generator,
    boldness: float = 1.0,
) -> Iterator[Derived]:
    """The root's most promising children, at or near their neutral constants."""
    sums, terms, factors = _sites(root)
    sites = sums + terms
    parts = Bank.of(_parts(root, inputs), root.sample.columns)
    leads = screen.leads(root.weights(sites), root.basis, root.residuals, keep=4, extra=parts)
    for lead in _choose([lead for lead in leads if lead.site < len(sums)], settings.moves.terms):
        yield _with_term(root, sites[lead.site], lead.program)

    scaling = _choose([lead for lead in leads if lead.site >= len(sums)], settings.moves.factors)
    hints = [(sites[lead.site], lead.program) for lead in scaling]
    # A node that is its own hint gets wrapped in a function: u becomes f(c*u)/c.
    wrappable = [site for site in sites + factors if site.node.args and site.node.nesting < 2]
    wrapped = _some(wrappable, 1, rng)
    shaped = hints[: settings.moves.shapes] + [
        (site._replace(scales=True), site.node) for site in wrapped
    ]
    for chosen, is_limit in ((hints, False), (shaped, True)):
        for site, program in chosen:
            hint = _hint(root, site, program, inputs, boldness)
            for scheme in SCHEMES if hint.has_scale else ():
                children = scheme.limits(hint) if is_limit else scheme.generalizations(hint)
                yield from (root.replaced(site.path, child) for child in children)
    yield from _cases(root, sums[-1:] + terms, screen)
    yield from _shifted_factors(root, factors, screen)


def _some[Item](items: list[Item], count: int, rng: np.random.Generator) -> list[Item]:
    return [items[index] for index in rng.permutation(len(items))[:count]]


def _cases(root: Linearization, sites: list[Site], screen: Screen) -> Iterator[Derived]:
    """A term, or a change of scale, that applies only under a condition."""
    conditions = screen.conditions
    leads = conditions.leads(root.weights(sites), root.basis, root.residuals, keep=1, climbs=1)
    screen.work, conditions.work = screen.work + conditions.work, 0.0
    for lead in _choose(leads, settings.moves.cases):
        site = sites[lead.site]
        if site.scales:
            factor = add(Parameter(1.0), multiply(Parameter(0.0), lead.program))
            yield root.replaced(site.path, Derived("add a case", multiply(site.node, factor)))
        else:
            yield _with_term(root, site, lead.program)._replace(move="add a case")


def _shifted_factors(root: Linearization, factors: list[Site], screen: Screen) -> Iterator[Derived]:
    """A factor `x` becomes `x + c` or `x + c*g`, for a small monomial `g`."""
    for site in factors:
        if type(site.node) is Column and root.program.size < settings.moves.small_root:
            yield _with_term(root, site, ONE)
    if factors:
        nearby = Screen(screen.shifts, screen.shifts, screen.shifts, screen.price)
        leads = nearby.leads(root.weights(factors), root.basis, root.residuals, keep=2, climbs=0)
        screen.work += nearby.work
        for lead in _choose(leads, settings.moves.shifts):
            yield _with_term(root, factors[lead.site], lead.program)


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


def _parts(root: Linearization, inputs: Inputs) -> list[Program]:
    """The root's own calls, sums and monomials, and their reciprocals: laws reuse their parts."""
    parts: dict[Program, None] = {}
    for path, node in root.nodes:
        if node.args and root.is_arithmetic(path, node):
            part = multiply(*split_term(node)[1])
            parts.update({part: None, power(part, MINUS_ONE): None})
    small = [part for part in parts if 2 * part.size < root.program.size + 12]
    compound = [variable for variable in inner_variables(root.program) if variable.args]
    useful = compound[:1] + [node for _, node in root.nodes if isinstance(node, Fold)][:2]
    grown = (p for part in useful for s in SCHEMES for p in s.elaborations(part, inputs))
    return small + list(filter(inputs.rules.admits_part, grown))


def _choose(leads: list[Lead], count: int) -> list[Lead]:
    """The very best leads, and then the best of each site."""
    best = leads[: count // 2]
    return best + in_turns(leads[count // 2 :])[: count - len(best)]


def _with_term(root: Linearization, site: Site, term: Program) -> Derived:
    grown = add(site.node, multiply(Parameter(0.0), loosen(term)))
    return root.replaced(site.path, Derived("add a term", grown))


def _hint(
    root: Linearization, site: Site, program: Program, inputs: Inputs, boldness: float
) -> Hint:
    values = evaluate(program, root.sample.columns)
    rising = bool((root.weights([site])[0] * values) @ root.residuals > 0)
    return Hint(site.node, program, values, rising, inputs, boldness)
