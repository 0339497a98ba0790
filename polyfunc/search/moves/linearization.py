"""A program linearized at its fitted constants, which is what the score test needs."""

from typing import NamedTuple

import numpy as np

from polyfunc.fitting.evaluation import parameter_positions, trace
from polyfunc.fitting.sample import Sample
from polyfunc.fitting.screen import orthonormal_basis
from polyfunc.language.canonical import replace
from polyfunc.language.loops import Loop
from polyfunc.language.program import Number, Path, Program
from polyfunc.language.scaling import loosen
from polyfunc.language.types import Type
from polyfunc.schemes.scheme import Derived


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
            and all(a.type is Type.NUMBER and not isinstance(a, Loop) for a in above)
        )

    def weights(self, sites: list[Site]) -> np.ndarray:
        """For each site, what multiplies `g` to give the Jacobian's new column."""
        return np.array(
            [
                self.adjoints[s.position] * (self.values[s.position] if s.scales else 1)
                for s in sites
            ]
        )

    def replaced(self, path: Path, derived: Derived) -> Derived:
        return Derived(derived.move, replace(self.program, path, derived.program))
