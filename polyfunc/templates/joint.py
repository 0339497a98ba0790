"""Fit all the parts of a template at once, and linearize it at one of them."""

import math
from typing import NamedTuple

import numpy as np

from polyfunc.fitting.evaluation import evaluate_all, trace
from polyfunc.fitting.fitter import Fit, Fitter
from polyfunc.fitting.sample import Sample, joined
from polyfunc.language.algebra import factor
from polyfunc.language.program import Program
from polyfunc.language.scaling import settle
from polyfunc.language.template import Template, values_in
from polyfunc.settings import settings
from polyfunc.stats.constants import Constants


class Filling(NamedTuple):
    """A template whose constants are fitted, and its loss."""

    template: Template
    loss: float


def fitted(template: Template, rows: Sample, fitter: Fitter) -> Filling:
    fit = _fit(template, rows, fitter, evidence=0)
    return Filling(template.with_values(values_in(fit.program)), fit.loss)


def specialized(template: Template, rows: Sample, fitter: Fitter) -> Filling:
    """With the parts' needless constants pinned, among them those that another part repeats."""
    for _ in range(settings.children.passes):
        fit, before = _fit(template, rows, fitter, evidence=len(rows)), template.whole.code
        if fit.loss == math.inf:
            break
        template = template.with_values(values_in(fit.program))
        template = template.with_bodies(
            {name: _settled(template.named_body(name), fit) for name in template.parts}
        )
        if template.whole.code == before:
            break
    return Filling(template, fit.loss)


def rows_for(name: str, template: Template, rows: Sample) -> Sample:
    """What the rows ask of one part, as a table of its arguments with rows for each of its calls."""
    values, adjoints = trace(template.whole, rows.columns, rows.unit_weights)
    positions = {path: position for position, (path, _) in enumerate(template.whole.walk())}
    residuals = rows.residuals(values[-1])
    tables = [
        Sample(evaluate_all(slot.args, rows.columns), own + residuals / slopes, np.abs(slopes))
        for path, slot in template.slots
        if slot.name == name
        for own, slopes in [(values[positions[path]], adjoints[positions[path]])]
    ]
    table = joined(tables)
    is_finite = np.isfinite(table.target * table.weights) & np.isfinite(table.columns).all(axis=0)
    return table.take(np.flatnonzero(is_finite))


def _fit(template: Template, rows: Sample, fitter: Fitter, evidence: int) -> Fit:
    own = settings.templates
    fitter.work += own.work_per_node * template.whole.size
    return fitter.fit([template.whole], rows, own.steps, own.tolerance, evidence)[0]


def _settled(body: Program, fit: Fit) -> Program:
    constants = Constants(fit.start)
    names = [node.name for node in constants.nodes]
    places = [names.index(name) for name in values_in(body)]
    influences = constants.distinct(fit.influences)[places].tolist()
    free = constants.distinct(list(map(float, fit.free)))[places].astype(bool).tolist()
    return factor(settle(body, list(body.parameters), influences, free))
