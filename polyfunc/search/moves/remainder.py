"""Keep the plain terms of a formula, and make a new start on what they leave."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from polyfunc.fitting.evaluation import evaluate, evaluate_all
from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.robust import damped, leverage_weights, robust_regression
from polyfunc.fitting.sample import Sample
from polyfunc.fitting.screen import Bank, Screen
from polyfunc.language.algebra import expanded
from polyfunc.language.canonical import add, body_of, multiply, power, rewrite, terms_of
from polyfunc.language.program import Column, Constant, Parameter, Power, Program
from polyfunc.language.scaling import loosen
from polyfunc.schemes.periodogram import Periodogram, Wave
from polyfunc.schemes.remainders import with_faint_terms, with_links, with_root
from polyfunc.schemes.scheme import Derived, Inputs
from polyfunc.settings import settings

Starts = Callable[[Inputs, Sample, Screen, Fitter], Iterator[list[Derived]]]


def plain_terms(program: Program, sample: Sample) -> list[Program]:
    """Its terms that have no constant to fit but their coefficient, the largest first.

    Those are likely right, where the others imitate what is missing.
    """
    terms = terms_of(expanded(rewrite(program, with_simple_exponent)))
    plain = [term for term in terms if not body_of(term).parameters]
    sizes = np.median(np.abs(evaluate_all(plain, sample.columns)), axis=1)
    return [body_of(plain[place]) for place in np.argsort(-sizes) if 0 < sizes[place] < np.inf]


def with_simple_exponent(node: Program) -> Program:
    """A fitted power with the nearest whole or half exponent, if that is very near."""
    if type(node) is Power and isinstance(node.exponent, Parameter):
        simple = round(2 * node.exponent.value) / 2
        if abs(node.exponent.value - simple) < settings.remainders.exponent_error:
            return power(node.base, Constant(simple))
    return node


def tamed(sample: Sample, columns: Sequence[Column], terms: Sequence[Program]) -> Sample:
    """With little weight on rows near a pole: of a column's power, or of what the terms leave."""
    rows = _evened(sample, columns)
    weights = rows.weights * damped(robust_regression(terms, rows).residuals)
    return replace(rows, weights=np.nan_to_num(weights)).weighted_rows()


def _evened(sample: Sample, columns: Sequence[Column]) -> Sample:
    squares = sample.columns[[column.index for column in columns]] ** 2
    return replace(sample, weights=leverage_weights(np.vstack([squares, 1 / squares])))


def other_remainders(
    guide: Program, inputs: Inputs, sample: Sample, screen: Screen, fitter: Fitter
) -> Iterator[list[Derived]]:
    """Batches of formulas that add a root, a ratio or a logarithm to the guide's plain terms."""
    terms, even = plain_terms(guide, sample), _evened(sample, inputs.numbers)
    fixed = replace(screen, bank=screen.bank.where(lambda p: not p.parameters), work=0.0)
    for batch in chain(
        with_faint_terms(terms, even, fixed),
        with_root(terms, inputs, even, fixed),
        with_links(terms, even, fixed),
    ):
        screen.work, fixed.work = screen.work + fixed.work, 0.0
        yield batch


def with_waves(
    guide: Program, inputs: Inputs, sample: Sample, screen: Screen, fitter: Fitter
) -> Iterator[list[Derived]]:
    """The guide, and its plain terms alone, plus each wave in their residuals."""
    scans, terms = Periodogram(inputs, sample.columns), plain_terms(guide, sample)
    is_plain = len(terms) == len(terms_of(expanded(guide)))
    for outer in [robust_regression(terms, sample).program, guide][: 2 - is_plain]:
        children = []
        for wave in scans.waves(sample.target - evaluate(outer, sample.columns)):
            rows = sample.take(wave.rows)
            grown = [
                loosen(add(outer, Parameter(0.0), term))
                for term in _terms(wave, outer, rows, screen)
            ]
            fits = fitter.fit(grown, rows, settings.children.steps, settings.children.tolerance)
            enough = settings.waves.left * rows.loss(evaluate(guide, rows.columns))
            children += [Derived("add a wave", fit.program) for fit in fits if fit.loss < enough]
        screen.work, scans.work = screen.work + scans.work, 0.0
        yield children


def _terms(wave: Wave, outer: Program, rows: Sample, screen: Screen) -> list[Program]:
    """The wave alone, and with the amplitudes that the screen finds for it."""
    steps = Bank.of(screen.steps.programs, rows.columns)
    own = Screen(Bank.of([wave.program], rows.columns), steps, steps, screen.price)
    weights = rows.unit_weights[None]
    leads = own.leads(weights, weights[:0], rows.residuals(evaluate(outer, rows.columns)), keep=1)
    screen.work += own.work
    bodies = dict.fromkeys([wave.program, *(lead.program for lead in leads[:2])])
    return [multiply(Parameter(0.0), body) for body in bodies]
