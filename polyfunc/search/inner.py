"""Hold the outer part of a formula, and pose the problem of one of its inner sums afresh.

A search often has the root, the denominator or the wave right, and a patchwork inside it.
"""

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.fitter import Fitter
from polyfunc.fitting.sample import Sample
from polyfunc.language.canonical import rewrite
from polyfunc.language.loops import Loop
from polyfunc.language.program import ONE, Call, Column, Path, Power, Program, Sum, columns_of
from polyfunc.search.moves.linearization import Linearization
from polyfunc.search.moves.remainder import with_simple_exponent
from polyfunc.search.reduction import Reduction
from polyfunc.settings import settings


def inner_problem(
    guide: Program, columns: list[Column], sample: Sample, rng: np.random.Generator
) -> tuple[Reduction, Sample] | None:
    """What the rows ask of a random inner sum, favouring those with many constants."""
    (fit,) = Fitter().fit([rewrite(guide, with_simple_exponent)], sample, settings.children.steps)
    if fit.loss == np.inf:
        return None
    root = Linearization(fit.program, sample)
    places = [k for k, (path, node) in enumerate(root.nodes) if _is_patchwork(root, path, node)]
    if not places:
        return None
    odds = np.array([len(root.nodes[place][1].parameters) for place in places]) ** 2.0
    place = places[rng.choice(len(places), p=odds / odds.sum())]
    (path, node), slopes = root.nodes[place], root.adjoints[place]
    asked = root.values[place] + sample.residuals(evaluate(root.program, sample.columns)) / slopes
    # Its own columns make the smaller problem, but it may lack one.
    read = columns_of(node) if rng.random() < 1 / 2 else columns
    reduction = Reduction(ONE, tuple(read), within=(root.program, path))
    rows = Sample(reduction.sample(sample).columns, asked, np.abs(slopes))
    return reduction, rows.take(np.flatnonzero(np.isfinite(asked * slopes) & (slopes != 0)))


def _is_patchwork(root: Linearization, path: Path, node: Program) -> bool:
    return (
        type(node) is Sum
        and type(root.parent(path)) in (Call, Power)
        and len(node.parameters) >= settings.reductions.patches
        and root.is_arithmetic(path, node)
        and not any(isinstance(part, Loop) for part in node.nodes())
    )
