"""Symbolic regression: from a table to its formula, with standard errors."""

# Names load on first use, so that the command line starts without scikit-learn and numba.
lazy from importlib.metadata import version

lazy from polyfunc.data.files import read_table
lazy from polyfunc.estimators.automatic import discover
lazy from polyfunc.estimators.classifier import SymbolicClassifier
lazy from polyfunc.estimators.compare import compare
lazy from polyfunc.estimators.constrained import ConstrainedLeastSquaresClassifier
lazy from polyfunc.estimators.constraints import Constraints
lazy from polyfunc.estimators.formula import OutlierWarning
lazy from polyfunc.estimators.given import FormulaRegressor, fit_formula
lazy from polyfunc.estimators.given_system import SystemRegressor
lazy from polyfunc.estimators.loading import load
lazy from polyfunc.estimators.permutation import permutation_test
lazy from polyfunc.estimators.regressor import SymbolicRegressor
lazy from polyfunc.extend import Record, SlowPrimitiveWarning, primitive

__all__ = [
    "ConstrainedLeastSquaresClassifier",
    "Constraints",
    "FormulaRegressor",
    "OutlierWarning",
    "Record",
    "SlowPrimitiveWarning",
    "SymbolicClassifier",
    "SymbolicRegressor",
    "SystemRegressor",
    "compare",
    "discover",
    "fit_formula",
    "load",
    "permutation_test",
    "primitive",
    "read_table",
]


def __getattr__(name: str) -> str:
    if name == "__version__":
        return version("polyfunc")
    raise AttributeError(f"module 'polyfunc' has no attribute {name!r}")
