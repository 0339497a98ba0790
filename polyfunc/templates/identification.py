"""Find what a skeleton leaves open, such as a scale that two parts share."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from polyfunc.fitting.sample import Sample
from polyfunc.language.program import (
    Constant,
    Number,
    Parameter,
    Product,
    Program,
    Sum,
    with_leaves,
)
from polyfunc.language.template import Template
from polyfunc.stats.constants import Constants
from polyfunc.stats.linearization import NEGLIGIBLE, invert

_ROWS = 512
_ROUNDING = 1e-10  # of slopes that pass through a whole formula


def unidentified(template: Template, sample: Sample) -> list[list[str]]:
    """The groups of scales, offsets and named constants that can change with no effect in all."""
    general = template.with_bodies(
        {name: _rescalable(part.body) for name, part in template.parts.items()}
    )
    constants, rows = Constants(general.whole), sample.thinned(_ROWS)
    labels = {
        getattr(node, "name", None): f"the {kind} of {name}"
        for name in general.parts
        for node, kind in zip(
            Constants(general.named_body(name)).nodes, ("offset", "scale"), strict=False
        )
    }
    slopes = constants.slopes(constants.values, rows.columns, rows.unit_weights)
    slopes /= np.abs(slopes).max(axis=1, keepdims=True).clip(np.finfo(float).tiny)
    basis = np.linalg.qr(invert(slopes, _ROUNDING).blind).Q
    is_linked = np.abs(basis @ basis.T) > NEGLIGIBLE
    count, groups = connected_components(is_linked)
    names = np.array([labels.get(node.name, node.name) for node in constants.nodes])
    found = (names[groups == group].tolist() for group in range(count))
    return [group for group in found if len(group) > 1]


def _rescalable(body: Program) -> Program:
    """The body with no constants to fit but an offset and then, if it varies, a scale."""
    held = with_leaves(body, lambda n: Constant(n.value) if isinstance(n, Parameter) else n)
    return Sum(
        (Parameter(0.0), held if isinstance(held, Number) else Product((Parameter(1.0), held)))
    )
