"""Fit all the parts of a template at once, and linearize it at one of them."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polyfunc.fitting.evaluation import evaluate_all, trace
from polyfunc.fitting.fitter import Fit, Fitter
from polyfunc.fitting.sample import Sample, joined
from polyfunc.language.algebra import factor
from polyfunc.language.program import LOOKUPS, Program
from polyfunc.language.scaling import settle
from polyfunc.language.template import Template, values_in
from polyfunc.model.measurement import Even
from polyfunc.model.pooling import pool
from polyfunc.settings import settings
from polyfunc.stats.constants import Constants


class Filling(NamedTuple):
    """A template whose constants are fitted, and its loss."""

    template: Template
    loss: float


def fitted(template: Template, rows: Sample, fitter: Fitter) -> Filling:
    fit = _fit(template, rows, fitter, evidence=0)
    return Filling(template.with_constants_of(fit.program), fit.loss)


def specialized(template: Template, rows: Sample, fitter: Fitter, shorten: bool = True) -> Filling:
    """With the parts' needless constants pinned, and the parts factored if they are to be short."""
    for _ in range(settings.children.passes):
        fit, before = _fit(template, rows, fitter, evidence=len(rows)), template.whole.code
        if fit.loss == math.inf:
            break
        template = template.with_constants_of(fit.program)
        template = template.with_bodies(
            {name: _settled(template.named_body(name), fit) for name in template.parts}
        )
        template = template.rewritten(factor) if shorten else template
        if template.whole.code == before:
            break
    return Filling(template, fit.loss)


def arguments_of(name: str, template: Template, rows: Sample) -> Sample:
    """The rows once for each call of a part, with its arguments for their columns."""
    calls = [slot for _, slot in template.slots if slot.name == name]
    return joined([replace(rows, columns=evaluate_all(c.args, rows.columns)) for c in calls])


def rows_for(name: str, template: Template, rows: Sample) -> Sample:
    """What the rows ask of one part: the least-squares problem of a Gauss-Newton step in it."""
    values, adjoints = trace(template.whole, rows.columns, rows.unit_weights)
    paths = [path for path, _ in template.whole.walk()]
    calls = [paths.index(path) for path, slot in template.slots if slot.name == name]
    asked = (values[calls] + rows.residuals(values[-1]) / adjoints[calls]).ravel()
    table = Sample(
        arguments_of(name, template, rows).columns, asked, np.abs(adjoints[calls]).ravel()
    )
    is_finite = np.isfinite(asked * table.weights) & np.isfinite(table.columns).all(axis=0)
    return table.take(np.flatnonzero(is_finite))


def _fit(template: Template, rows: Sample, fitter: Fitter, evidence: int) -> Fit:
    own, whole = settings.templates, template.whole
    fitter.work += own.work_per_node * whole.size
    if whole.uses & LOOKUPS:  # the kernels hold the levels' departures as they are
        pooled = pool(whole, rows, Even(), fitter, own.steps, own.pooling_tolerance)
        whole = pooled.program if pooled else whole
    return fitter.fit([whole], rows, own.steps, own.tolerance, evidence)[0]


def _settled(body: Program, fit: Fit) -> Program:
    constants = Constants(fit.start)
    names = [node.name for node in constants.nodes]
    places = [names.index(name) for name in values_in(body)]
    influences = constants.distinct(fit.influences)[places].tolist()
    free = constants.distinct(list(map(float, fit.free)))[places].astype(bool).tolist()
    return settle(body, list(body.parameters), influences, free)
