"""Symbolic regression: from a table to its formula, with standard errors."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from polyfunc.data.files import read_table as read_table
    from polyfunc.estimators.regressor import SymbolicRegressor as SymbolicRegressor

# Names load on first use, so that the command line starts without scikit-learn and numba.
_MODULES = {
    "ConstrainedLeastSquaresClassifier": "estimators.constrained",
    "Constraints": "estimators.constraints",
    "FormulaRegressor": "estimators.given",
    "OutlierWarning": "estimators.formula",
    "Record": "extend",
    "SlowPrimitiveWarning": "extend",
    "SymbolicClassifier": "estimators.classifier",
    "SymbolicRegressor": "estimators.regressor",
    "compare": "estimators.compare",
    "discover": "estimators.automatic",
    "fit_formula": "estimators.given",
    "load": "estimators.loading",
    "permutation_test": "estimators.permutation",
    "primitive": "extend",
    "read_table": "data.files",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("polyfunc")
    if name not in _MODULES:
        raise AttributeError(f"module 'polyfunc' has no attribute {name!r}")
    return getattr(import_module(f"polyfunc.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
