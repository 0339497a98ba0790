"""Put a standard shape in the place of any part of a formula that reads one column."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.language.canonical import add, multiply
from polyfunc.language.program import Column, Product, Program, Sum, columns_of
from polyfunc.language.rules import Rules
from polyfunc.language.types import Type
from polyfunc.model.candidate import Candidate
from polyfunc.schemes.scheme import Derived
from polyfunc.schemes.shape_fits import fit_shapes
from polyfunc.search.moves.linearization import Linearization
from polyfunc.settings import settings


def with_shapes(
    parent: Candidate, sample: Sample, rules: Rules, fitter: Fitter
) -> Iterator[Candidate]:
    """The largest such parts, each as the shapes that best fit what the rows ask of it."""
    root = Linearization(parent.program, sample)
    parts = sorted(_parts(root), key=lambda part: -sum(arg.size for arg in part[2]))
    for position, column, own in parts[: settings.shapes.parts]:
        path, node = root.nodes[position]
        join = add if type(node) is Sum else multiply
        rest = join(*[arg for arg in node.args if arg not in own])
        slopes = root.adjoints[position] * (1 if join is add else evaluate(rest, sample.columns))
        asked = evaluate(join(*own), sample.columns) + root.residuals / slopes
        rows = replace(sample, target=asked, weights=np.abs(slopes), resolution=0.0)
        rows = rows.take(np.flatnonzero(np.isfinite(asked * slopes)))
        shapes = fit_shapes(column, rows, rules.for_parts(), fitter)
        for shape in shapes[: settings.shapes.per_part]:
            child = root.replaced(path, Derived("", join(rest, shape.canonical().program))).program
            (fit,) = fitter.fit([child], sample, 24, 1e-4)
            yield Candidate(fit.program, fit.loss, "take a standard shape", parent)


def _parts(root: Linearization) -> Iterator[tuple[int, Column, list[Program]]]:
    """The terms of a sum, or the factors of a product, that read just one and the same column."""
    for position, (path, node) in enumerate(root.nodes):
        read = columns_of(node)
        if type(node) in (Sum, Product) and len(read) > 1 and root.is_arithmetic(path, node):
            for column in (c for c in read if type(c) is Column and c.type is Type.NUMBER):
                own = [arg for arg in node.args if columns_of(arg) in ([], [column])]
                if sum(len(arg.parameters) for arg in own) > 1:
                    yield position, column, own
