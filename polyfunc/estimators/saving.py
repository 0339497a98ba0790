"""Save any fitted model as JSON."""

import os
from dataclasses import asdict
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from polyfunc.classify.rule import Rule
from polyfunc.data.gaps import without_gaps
from polyfunc.estimators.constraints import Constraints
from polyfunc.storage import document, results, systems, tables
from polyfunc.storage.programs import ProgramWriter
from polyfunc.storage.results import Saved
from polyfunc.storage.values import write_array, write_value

# The plain facts that each kind of model keeps, by its `_saved_as`.
FACTS = {
    "regressor": ("data_digest", "runs", "outliers_left_out"),
    "formula": ("converged",),
    "system": ("converged",),
    "classifier": ("method",),
    "constrained": ("bound", "smoothed_error", "feasible", "least_squares_error"),
}


def save(model: Any, path: str | os.PathLike[str]) -> None:
    check_is_fitted(model)
    document.write(path, _write(model))


def as_list(primitives: Any) -> list[Any]:
    if isinstance(primitives, list | tuple):
        return list(primitives)
    return [] if primitives is None else [primitives]


def _write(model: Any) -> Saved:
    kind = model._saved_as
    write, options = ProgramWriter(model.schema_.columns), model.get_params(deep=False)
    given = as_list(options.pop("primitives", None))
    content: Saved = {
        "kind": kind,
        "options": {name: _write_option(name, value, write) for name, value in options.items()},
        "target": model.target_name_,
        "named": hasattr(model, "feature_names_in_"),
        "columns": tables.write_schema(without_gaps(model.schema_)),
        "gaps": without_gaps(model.schema_) is not model.schema_,
    }
    if getattr(model, "models_", None):
        content["targets"] = [_write(each) for each in model.models_.values()]
        write.custom = {name: None for each in content["targets"] for name in each["primitives"]}
    else:
        content["facts"] = {name: write_value(getattr(model, f"{name}_")) for name in FACTS[kind]}
        content["ranges"] = tables.write_ranges(model.ranges_)
        content |= _write_findings(model, write)
    if "systems_" in vars(model):
        content["systems"] = systems.write_systems(model.systems_, write)
    if hasattr(model, "significance_"):
        content["significance"] = results.write_significance(model.significance_)
    if getattr(model, "structure_", None):
        content["structure"] = tables.write_structure(model.structure_, write.custom)
    return content | {
        "primitives": list(write.custom),
        "packs": [n for n in given if isinstance(n, str)],
    }


def _write_findings(model: Any, write: ProgramWriter) -> Saved:
    if hasattr(model, "estimate_"):
        plain = model.on_all_rows_
        outliers = {
            "outliers": tables.write_labels(model.outliers_),
            "on_all_rows": plain and results.write_estimate(plain, write),
        }
        if not hasattr(model, "result_"):
            return outliers | {"estimate": results.write_estimate(model.estimate_, write)}
        front = model.result_.front
        return outliers | {
            "front": [results.write_finalist(finalist, write) for finalist in front],
            "chosen": [finalist.estimate is model.estimate_ for finalist in front].index(True),
            "best": model.result_.chosen,
            "rivals": [results.write_rival(rival, write) for rival in model.result_.rivals],
            "copies": model.result_.copies,
            "unidentified": model.unidentified_,
        }
    front = model.found_.front if hasattr(model, "found_") else ()
    front = front if model.fitted_ in front else (model.fitted_,)
    findings = {
        "rules": [results.write_fitted_rule(each, write) for each in front],
        "chosen": front.index(model.fitted_),
        "classes": write_value(model.classes_),
        "class_type": model.classes_.dtype.kind,
        "costs": write_array(model.costs_),
        "cv_errors": write_value(getattr(model, "cv_errors_", None)),
    }
    if hasattr(model, "found_"):
        findings["progress"] = [
            model.data_digest_,
            model.runs_,
            list(map(write, model.found_.terms)),
        ]
    return findings


def _write_option(name: str, value: Any, write: ProgramWriter) -> Any:
    if isinstance(value, Rule):
        return {"rule": results.write_rule(value, write)}
    if name == "loss" and callable(value):  # a file holds no code
        return "your own"
    if isinstance(value, Constraints):
        return {"constraints": write_value(asdict(value))}
    if name == "units" and value:
        return write_value(
            {
                column: unit if isinstance(unit, str) else f"{unit:D}"
                for column, unit in value.items()
            }
        )
    # A file must not say where a later fit writes, and a generator's state has been spent.
    is_left_out = name == "checkpoint" or isinstance(value, np.random.RandomState)
    return None if is_left_out else write_value(value)
