"""Likelihoods as JSON: the name of each, and its nuisance constants."""

from dataclasses import fields
from typing import Any

from polyfunc.model.correlated import Autocorrelated, Correlated
from polyfunc.model.custom import Custom
from polyfunc.model.errors import Contaminated, Normal, Student
from polyfunc.model.families import Binomial, Gamma, NegativeBinomial, Poisson
from polyfunc.model.likelihood import Likelihood
from polyfunc.model.measurement import Even, Growing, Known, Relative
from polyfunc.storage.values import number

_KINDS: dict[str, Any] = {
    "even": Even,
    "known": Known,
    "growing": Growing,
    "relative": Relative,
    "autocorrelated": Autocorrelated,
    "correlated": Correlated,
    "custom": Custom,
    "poisson": Poisson,
    "negative_binomial": NegativeBinomial,
    "binomial": Binomial,
    "gamma": Gamma,
    "normal": Normal,
    "student": Student,
    "contaminated": Contaminated,
}
_NAMES = {kind: name for name, kind in _KINDS.items()}


def write_likelihood(likelihood: Likelihood | Normal) -> dict[str, Any]:
    """Without the user's function or matrix, which only a fit needs."""
    saved: dict[str, Any] = {"kind": _NAMES[type(likelihood)]}
    for name in (field.name for field in fields(likelihood) if field.repr):
        if (value := getattr(likelihood, name)) is not None:
            saved[name] = write_likelihood(value) if isinstance(value, Normal) else number(value)
    return saved


def read_likelihood(estimate: dict[str, Any]) -> Likelihood:
    """That of a saved estimate. Version 1 has only the size of its noise."""
    if "likelihood" in estimate:
        return _read(estimate["likelihood"])
    if "relative_noise" in estimate:
        return Growing(Normal(float(estimate["relative_noise"])), floor=0.0)
    return (Even if estimate["chi_squared"] is None else Known)(Normal(float(estimate["noise"])))


def _read(saved: dict[str, Any]) -> Any:
    constants = {name: value for name, value in saved.items() if name != "kind"}
    return _KINDS[saved["kind"]](
        **{name: _read(v) if isinstance(v, dict) else float(v) for name, v in constants.items()}
    )
