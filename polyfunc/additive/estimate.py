"""An additive model with the covariance of its constants."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from polyfunc.fitting.lookups import lowered
from polyfunc.fitting.sample import Sample
from polyfunc.inference.estimate import Estimate, _tested
from polyfunc.inference.outliers import Outliers, outliers_of
from polyfunc.language.program import Lookup
from polyfunc.stats.constants import Constants


@dataclass(frozen=True)
class AdditiveEstimate(Estimate):
    """Its knots count as known, and its tables may be of several categories.

    Attributes:
        tables: For each table by its name, each level's row of the covariance's factor.
    """

    tables: Mapping[str, np.ndarray] = field(default_factory=dict)

    def value_errors(self, columns: np.ndarray) -> np.ndarray:
        constants = Constants(self.program)
        slopes = constants.slopes(self.values, columns, np.ones(columns.shape[1]))
        moves = slopes.T @ self.spread
        for node, own in zip(constants.nodes, slopes, strict=True):
            if isinstance(node, Lookup):  # a new level has the code -1, and no error of its own
                levels = np.pad(self.tables[node.name], ((0, 1), (0, 0)))
                moves += own[:, None] * levels[np.asarray(columns[node.column.index], np.intp)]
        return np.hypot.reduce(moves, axis=1, initial=0.0)

    def outliers(self, sample: Sample) -> Outliers:
        """They are looked for as a law's are, with the levels of its tables held."""
        (program,), columns = lowered([self.program], sample.columns)
        plain = replace(self, program=program, tables={})
        return outliers_of(plain, replace(sample, columns=columns))

    def _rows_of(self, node: Lookup) -> dict[str, tuple[float, ...]]:
        errors = np.linalg.norm(self.tables[node.name], axis=1)
        return {
            f"{node.name}[{label}]": _tested(value, error or np.nan, self.error_freedom)
            for (label, value), error in zip(node.table.items(), errors, strict=True)
        } | {node.name: _tested(node.value, np.nan, self.error_freedom)}
