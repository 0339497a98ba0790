"""Several targets at once: a model for each, behind one interface."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import clone
from sklearn.utils import Tags

from polyfunc.data.schema import as_frame, collected, has_names
from polyfunc.estimators.structured import StructuredModel
from polyfunc.runtime.executor import in_parallel


def several_targets(y: Any) -> pd.DataFrame | None:
    """The targets as named columns, if there is more than one."""
    y = collected(y)
    shape = getattr(y, "shape", None) or np.asarray(y, dtype=object).shape
    if len(shape) != 2 or shape[1] < 2:
        return None
    return as_frame(y) if has_names(y) else pd.DataFrame(np.asarray(y)).add_prefix("y")


class SeveralTargets(StructuredModel):
    """After a fit to several targets, `models_` holds a whole model for each, by name."""

    models_: dict[str, Any]
    time_limit: float | None
    n_jobs: int | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "models_") or super().__sklearn_is_fitted__()

    def _fit_each(self, X: Any, targets: pd.DataFrame, **fit_options: Any) -> None:
        """The time limit is for all of them together."""
        jobs = min(effective_n_jobs(self.n_jobs), targets.shape[1])
        seconds = self.time_limit and self.time_limit / -(-targets.shape[1] // jobs)
        fits = (
            partial(self._for_target(name, list(targets), seconds).fit, X, values, **fit_options)
            for name, values in targets.items()
        )
        models = in_parallel(fits, jobs)
        self._learn_columns(X, None)
        self.structure_, self.models_ = None, dict(zip(targets.columns, models, strict=True))

    def _for_target(self, name: Any, names: list[Any], seconds: float | None) -> Any:
        model = clone(self).set_params(time_limit=seconds, n_jobs=1)
        if model.units and not model.derivative:
            model.units = {
                key: unit for key, unit in model.units.items() if key == name or key not in names
            }
        return model

    def _forget_fit(self) -> None:
        self.__dict__.pop("models_", None)
        super()._forget_fit()

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            message = f"{type(self).__name__!r} object has no attribute {name!r}"
            if "models_" in self.__dict__ and name.endswith("_"):
                first = next(iter(self.models_))
                message = f"This model has several targets. Ask one: model.models_[{first!r}]."
            raise AttributeError(message)

    def predict(self, X: Any, y: Any = None) -> np.ndarray:
        """The formula's value on each row, with a column for each target if there are several.

        Outside a formula's domain, and where a series lacks the history that it reads, that is NaN,
        with one warning. One that reads the target's own values takes them from `y`, or from the
        column of that name in `X`.
        """
        if not hasattr(self, "models_"):
            return super().predict(X, y)
        pasts = self._split(y)
        return np.column_stack([m.predict(X, pasts[name]) for name, m in self.models_.items()])

    def extrapolated(self, X: Any, y: Any = None) -> np.ndarray:
        """Whether each row has an input of the formula outside what training saw.

        It takes the arguments of `predict`, and has its shape.
        """
        if hasattr(self, "models_"):
            pasts = self._split(y)
            return np.column_stack([m.extrapolated(X, pasts[n]) for n, m in self.models_.items()])
        return super().extrapolated(self._with_past(X, y))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R2, averaged over targets. In a series it is one step ahead, where there is history."""
        if not hasattr(self, "models_"):
            return super().score(X, y, sample_weight)
        targets = self._split(y)
        return float(
            np.mean([m.score(X, targets[n], sample_weight) for n, m in self.models_.items()])
        )

    def _split(self, y: Any) -> dict[str, Any]:
        if y is None:
            return dict.fromkeys(self.models_)
        if has_names(y):
            frame = as_frame(y)
            return {name: frame[name] for name in self.models_}
        return dict(zip(self.models_, np.asarray(y).T, strict=True))

    def to_text(self) -> str:
        """The formula as plain text, with every digit that `predict` uses; or a line for each."""
        if not hasattr(self, "models_"):
            return super().to_text()
        return "\n".join(f"{m._left_side()} = {m.to_text()}" for m in self.models_.values())

    def to_words(self) -> str:
        """An account in English of each formula, and of what becomes of missing inputs."""
        if not hasattr(self, "models_"):
            return super().to_words()
        return "\n\n\n".join(model.to_words() for model in self.models_.values())

    def summary(self) -> str:
        """Each formula, its fit, and its constants with their standard errors."""
        if not hasattr(self, "models_"):
            return super().summary()
        return "\n\n\n".join(model.summary() for model in self.models_.values())
