"""What a search leaves beside its formula: the best of each size, and the outlying rows."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from polyfunc.data.schema import as_frame
from polyfunc.data.training import numeric_target
from polyfunc.estimators.targets import SeveralTargets
from polyfunc.explain.text import to_text
from polyfunc.fitting.sample import Sample
from polyfunc.kernels.loops import PLACE
from polyfunc.language.program import columns_of
from polyfunc.search.discovery import Finalist

if TYPE_CHECKING:
    import networkx as nx

_OUTLIERS_SHOWN = 10


class FrontModel(SeveralTargets):
    finalists_: list[Finalist]
    outliers_: pd.Index
    outliers_left_out_: bool

    @property
    def front_(self) -> pd.DataFrame:
        check_is_fitted(self)
        return pd.DataFrame(
            {
                "size": finalist.estimate.program.size,
                "rmse": finalist.estimate.rmse,
                "r2": finalist.estimate.r2,
                "description_length": finalist.length,
                "chosen": finalist.estimate is self.estimate_,
                "formula": to_text(finalist.estimate.program),
            }
            for finalist in self.finalists_
        )

    @property
    def derivation_(self) -> "nx.DiGraph":
        from polyfunc.search.derivation import derivation_graph  # networkx is slow to import

        check_is_fitted(self)
        return derivation_graph(self.finalists_)

    def select(self, size: int) -> Self:
        """Switch to the formula of this size in `front_`, for predictions and all outputs."""
        check_is_fitted(self)
        by_size = {f.estimate.program.size: f.estimate for f in self.finalists_}
        if size not in by_size:
            raise ValueError(f"The front has no formula of size {size}. It has {list(by_size)}.")
        self.estimate_ = by_size[size]
        return self

    def extrapolated(self, X: Any, y: Any = None) -> np.ndarray:
        """Whether each row has an input of the formula outside what training saw.

        It takes the arguments of `predict`, and has its shape.
        """
        if hasattr(self, "models_"):
            pasts = self._split(y)
            return np.column_stack([m.extrapolated(X, pasts[n]) for n, m in self.models_.items()])
        return super().extrapolated(self._with_past(X, y))

    def _labels_of(self, rows: Sample, X: Any, y: Any) -> pd.Index:
        """The user's labels for rows of the sample, which sorts and merges them."""
        target = numeric_target(y, len(as_frame(X))) if len(rows) else np.empty(0)
        labels = next((t.index for t in (X, y) if isinstance(t, pd.DataFrame | pd.Series)), None)
        places = np.flatnonzero(np.isin(target, rows.target))
        if self.derivative:  # the sample's target is then a rate, which the table does not hold
            assert self.structure_
            _, order = self.structure_.expand(self._frame(X, y), [])
            places = np.sort(order[rows.columns[PLACE].astype(int)])
        elif len(places):
            used = columns_of(self.program_)
            table = np.asarray(self._read_columns(self._with_past(X, y), used))
            read = [column.index for column in used]
            wanted = set(zip(rows.target, *rows.columns[read], strict=True))
            given = zip(target[places], *table[:, places][read], strict=True)
            places = places[[row in wanted for row in given]]
        return pd.Index(places) if labels is None else labels[places]

    def _notes(self) -> list[str]:
        if not (count := len(self.outliers_)):
            return super()._notes()
        rows = ", ".join(map(str, self.outliers_[:_OUTLIERS_SHOWN]))
        rows += f" and {count - _OUTLIERS_SHOWN} more (see outliers_)" * (count > _OUTLIERS_SHOWN)
        named = f"row{'s' * (count > 1)} {rows}"
        note = f'Far from the formula, but in the fit: {named}. loss="robust" leaves outliers out.'
        if self.outliers_left_out_:
            note = f'Left out as outliers: {named}. loss="squared" fits every row.'
        return [note, *super()._notes()]
