"""Starts for a law that is a plain sum plus something harder: a root, a ratio or a logarithm.

Least squares on such a formula seldom gets there, since no step may carry a pole, or the edge of a
root's domain, across a row. With the sum set aside and the outer function undone, the problem is
linear and has no such walls.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement

import numpy as np

from polyfunc.fitting.evaluation import evaluate, evaluate_all
from polyfunc.fitting.robust import (
    Regression,
    combination,
    damped,
    least_squares,
    robust_regression,
)
from polyfunc.fitting.sample import Sample
from polyfunc.fitting.screen import Screen, orthonormal_basis
from polyfunc.fitting.subsets import Subsets
from polyfunc.language.canonical import add, multiply
from polyfunc.language.program import ONE, SUMS, Constant, Program
from polyfunc.schemes import links
from polyfunc.schemes.pursuit import pursue
from polyfunc.schemes.scheme import Derived, Inputs
from polyfunc.schemes.starts import Start
from polyfunc.settings import settings

_OUTER_ERROR = 0.1  # of what it typically leaves
_EXACT, _SPARE, _ROUNDING = 1e-22, 1e-9, 1e-13
_WORK_PER_CELL = 0.3  # of a factorization: rows times columns squared

_STARTS = (
    Start("sum and ratio", SUMS, is_ratio=True),
    Start("sum and reciprocal", SUMS, links.RECIPROCAL),
    Start("sum and scaled root", SUMS, links.ROOT),
    Start("sum and inverse root", SUMS, links.INVERSE_ROOT),
    Start("sum and logarithm", SUMS, links.LOGARITHM),
    Start("sum and logarithm of a ratio", SUMS, links.LOGARITHM, is_ratio=True),
)


def with_faint_terms(
    terms: Sequence[Program], sample: Sample, screen: Screen
) -> Iterator[list[Derived]]:
    """The first few of these terms, and the basic ones that best fit what they leave.

    A series can match a law to 12 digits, which is all that a Gram matrix shows. So each term that
    is taken is projected out of the rest before the next are compared.
    """
    basics, weights = [ONE, *screen.basics], sample.unit_weights
    columns = np.nan_to_num(evaluate_all(basics, sample.columns) * weights, posinf=0, neginf=0)
    costs = np.array([program.cost for program in basics])
    held = list(terms[: settings.remainders.held_terms])
    children = []
    for _ in range(settings.remainders.rounds):
        basis = orthonormal_basis(evaluate_all(held, sample.columns) * weights)
        rest = np.vstack([columns, sample.target * weights])
        for _ in range(2):  # once leaves rounding that is as large as the faintest terms
            rest -= rest @ basis.T @ basis
        lengths = np.linalg.norm(rest, axis=1)
        novel = np.flatnonzero(lengths[:-1] > _ROUNDING * np.linalg.norm(columns, axis=1))
        if not (len(novel) and lengths[-1] > _ROUNDING):
            break
        subsets = Subsets(
            rest[novel], rest[-1], settings.remainders.faint_price * costs[novel]
        ).beam(3, settings.starts.beam)
        screen.work += _WORK_PER_CELL * len(novel) * columns.size
        for subset in subsets:
            chosen = [*held, *(basics[novel[place]] for place in subset)]
            values = least_squares(evaluate_all(chosen, sample.columns), sample.target, weights)
            children.append(Derived("faint terms", combination(chosen, values)))
        held += [basics[novel[place]] for subset in subsets[:1] for place in subset]
    yield children


def with_root(
    terms: Sequence[Program], inputs: Inputs, sample: Sample, screen: Screen
) -> Iterator[list[Derived]]:
    """A sum that has some of these terms, plus or minus the root of another."""
    if "sum and root" in settings.off.moves:
        return
    linear = inputs.numbers if len(inputs.numbers) <= settings.bank.narrow else []
    outside = _beside_root(list(dict.fromkeys([*terms, ONE, *linear])), sample, screen)
    left = outside.residuals
    sign = Constant(np.sign(np.median(left)))
    weights = sample.weights * damped(left) ** 2
    most = settings.remainders.inner_terms
    sums = pursue(screen, sample.columns, left**2, weights, most=most)
    yield [
        Derived("sum and root", add(outside.program, multiply(sign, links.ROOT.outer(inner))))
        for inner in sums
    ]


def _beside_root(terms: list[Program], sample: Sample, screen: Screen) -> Regression:
    """`A` in `y = A + sqrt(C)`, from `y**2 = 2*y*A - A**2 + C`.

    That is linear once each product of two terms has a coefficient of its own. Spare terms get
    coefficients of zero, so the screen may add freely to both `A` and `C`.
    """
    y, inner = sample.target, list[Program]()
    weights = sample.weights * damped(y) ** 2
    target = y * y * weights
    for _ in range(settings.remainders.rounds):
        values = evaluate_all(terms, sample.columns)
        products = [a * b for a, b in combinations_with_replacement(values, 2)]
        design = np.vstack([2 * y * values, products, evaluate_all(inner, sample.columns)])
        basis = orthonormal_basis(design * weights)
        screen.work += _WORK_PER_CELL * len(design) * design.size
        left = target - (basis @ target) @ basis
        if left @ left < _EXACT * (target @ target) or 3 * len(design) > len(y):
            break
        for lead in screen.leads(np.array([weights, weights * y]), basis, left, keep=3)[:3]:
            own = terms if lead.site else inner
            own += [lead.program] * (lead.program not in own)
    screen.work += 2 * _WORK_PER_CELL * len(design) * design.size
    coefficients = least_squares(design, y * y, weights)[: len(values)]
    sizes = np.abs(coefficients) * np.median(np.abs(values), axis=1)
    kept = np.flatnonzero(sizes > _SPARE * np.median(np.abs(y)))
    return Regression([terms[k] for k in kept], coefficients[kept], y - coefficients @ values)


def with_links(terms: Sequence[Program], sample: Sample, screen: Screen) -> Iterator[list[Derived]]:
    """The first few of these terms, plus a ratio of sums or a function of one.

    The later terms may only imitate that part, so ever fewer are set aside.
    """
    for count in range(min(len(terms), settings.remainders.outer_terms), -1, -1):
        fitted = robust_regression(terms[:count], sample)
        screen.work += settings.work.robust_regression
        for start in _STARTS:
            # Any error in the sum would multiply what is inside a logarithm.
            outside = _with_units(fitted, sample) if start.link is links.LOGARITHM else fitted
            factor = _sign_of(outside.residuals, sample, screen) if start.link.one_signed else ONE
            if factor is None or start.name in settings.off.moves:
                continue
            left = outside.residuals / evaluate(factor, sample.columns)
            inner = start.link.inner(left)
            # The sum that was set aside is not exact, which the link magnifies on some rows.
            shifted = start.link.inner(
                left + _OUTER_ERROR * np.median(np.abs(left)) * np.sign(left)
            )
            weights = sample.weights * damped(inner) * damped((shifted - inner) * damped(inner))
            if not np.isfinite(inner * weights).all():
                continue
            limits = start.is_ratio, start.uses, settings.remainders.inner_terms
            sums = pursue(screen, sample.columns, inner, weights, (), *limits)
            parts = (multiply(factor, start.link.outer(each)) for each in sums)
            yield [Derived(start.name, add(outside.program, part)) for part in parts]


def _with_units(fitted: Regression, sample: Sample) -> Regression:
    """With 1 or -1 for each coefficient that is near it."""
    terms, values, _ = fitted
    is_near = np.abs(np.abs(values) - 1) < settings.remainders.unit_error
    values = np.where(is_near, np.sign(values), values)
    return Regression(terms, values, sample.target - values @ evaluate_all(terms, sample.columns))


def _sign_of(values: np.ndarray, sample: Sample, screen: Screen) -> Program | None:
    """The simplest monomial that has their sign on nearly every row, if one has."""
    agreements = np.sign(screen.shifts.values) @ np.sign(values) / len(sample)
    for place in np.flatnonzero(np.abs(agreements) > settings.remainders.same_sign)[:1]:
        return multiply(Constant(np.sign(agreements[place])), screen.shifts.programs[place])
    return None
