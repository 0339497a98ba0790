"""Save any fitted model as JSON, and load it again without running code."""

import os
import pkgutil
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

import polyfunc.packs
from polyfunc.classify.rule import Rule
from polyfunc.estimators.base import TableModel
from polyfunc.estimators.classifier import SymbolicClassifier
from polyfunc.estimators.constrained import ConstrainedLeastSquaresClassifier
from polyfunc.estimators.constraints import Constraints, make_rules
from polyfunc.estimators.given import FormulaRegressor
from polyfunc.estimators.regressor import SymbolicRegressor
from polyfunc.estimators.rule import RuleModel
from polyfunc.extend import resolve_primitives
from polyfunc.storage import document, results, tables
from polyfunc.storage.programs import ProgramReader, ProgramWriter
from polyfunc.storage.results import Saved
from polyfunc.storage.values import read_array, read_value, write_array, write_value

# For each kind of model in the format: its class, and the plain facts that it keeps.
_KINDS: dict[str, tuple[Any, tuple[str, ...]]] = {
    "regressor": (SymbolicRegressor, ("data_digest", "runs", "outliers_left_out")),
    "formula": (FormulaRegressor, ("converged",)),
    "classifier": (SymbolicClassifier, ("method", "held_out_accuracy", "held_out_rows")),
    "constrained": (
        ConstrainedLeastSquaresClassifier,
        ("bound", "smoothed_error", "feasible", "least_squares_error"),
    ),
}


def save(model: TableModel, path: str | os.PathLike[str]) -> None:
    check_is_fitted(model)
    document.write(path, _write(model))


def load(path: str | os.PathLike[str], primitives: Any = None) -> Any:
    """Read a model that `save` wrote. Nothing in the file is run or imported.

    `primitives` supplies those of your own that the model's formulas call, in any form that
    `SymbolicRegressor` takes.
    """
    content = document.read(path)
    if content.get("kind") == "checkpoint":
        raise ValueError(
            f"{path} is a checkpoint. Resume it with --checkpoint (in Python, `checkpoint`)."
        )
    with document.understanding(path):
        shipped = {module.name for module in pkgutil.iter_modules(polyfunc.packs.__path__)}
        packs = [name for name in content["packs"] if name in shipped]
        needed = list(map(str, content["primitives"]))
    given = _as_list(primitives)
    if _lacking(needed, given):
        given = [*packs, *given]
    if lacking := _lacking(needed, given):
        raise ValueError(
            f"The model in {path} calls {', '.join(map(repr, lacking))}, and a file holds no code."
            " Pass the same functions to load, as primitives=[...]."
        )
    with document.understanding(path):
        return _read(content, given or packs)


def _as_list(primitives: Any) -> list[Any]:
    if isinstance(primitives, list | tuple):
        return list(primitives)
    return [] if primitives is None else [primitives]


def _lacking(needed: list[str], given: list[Any]) -> list[str]:
    supplied = {each.name for group in resolve_primitives(given) for each in group}
    return [name for name in needed if name not in supplied]


def _write(model: Any) -> Saved:
    kind = next(kind for kind, (cls, _) in _KINDS.items() if isinstance(model, cls))
    write, options = ProgramWriter(model.schema_.columns), model.get_params(deep=False)
    given = _as_list(options.pop("primitives", None))
    content: Saved = {
        "kind": kind,
        "options": {name: _write_option(name, value, write) for name, value in options.items()},
        "target": model.target_name_,
        "named": hasattr(model, "feature_names_in_"),
        "columns": tables.write_schema(model.schema_),
    }
    if getattr(model, "models_", None):
        content["targets"] = [_write(each) for each in model.models_.values()]
        write.custom = {name: None for each in content["targets"] for name in each["primitives"]}
    else:
        content["facts"] = {
            name: write_value(getattr(model, f"{name}_")) for name in _KINDS[kind][1]
        }
        content["ranges"] = tables.write_ranges(model.ranges_)
        content |= _write_findings(model, write)
    if hasattr(model, "significance_"):
        content["significance"] = results.write_significance(model.significance_)
    if getattr(model, "structure_", None):
        content["structure"] = tables.write_structure(model.structure_, write.custom)
    return content | {
        "primitives": list(write.custom),
        "packs": [n for n in given if isinstance(n, str)],
    }


def _write_findings(model: Any, write: ProgramWriter) -> Saved:
    if isinstance(model, SymbolicRegressor):
        return {
            "outliers": tables.write_labels(model.outliers_),
            "front": [results.write_finalist(finalist, write) for finalist in model.finalists_],
            "chosen": [finalist.estimate is model.estimate_ for finalist in model.finalists_].index(
                True
            ),
        }
    if not isinstance(model, RuleModel):
        return {"estimate": results.write_estimate(model.estimate_, write)}
    return {
        "rule": results.write_rule(model.rule_, write),
        "classes": write_value(model.classes_),
        "class_type": model.classes_.dtype.kind,
        "costs": write_array(model.costs_),
        "confusion": write_array(model.confusion_),
        "std_errors": write_array(model.std_errors_),
        "cv_errors": write_value(getattr(model, "cv_errors_", None)),
    }


def _write_option(name: str, value: Any, write: ProgramWriter) -> Any:
    if isinstance(value, Rule):
        return {"rule": results.write_rule(value, write)}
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


def _read(content: Saved, given: list[Any]) -> Any:
    cls, facts = _KINDS[content["kind"]]
    primitives, readers = resolve_primitives(given)
    schema = tables.read_schema(content["columns"])
    structure = (
        tables.read_structure(content["structure"], schema, readers)
        if "structure" in content
        else None
    )
    read = ProgramReader(schema.columns, structure.every_column if structure else (), primitives)
    model = cls(
        **{
            name: _read_option(saved, read)
            for name, saved in content["options"].items()
            if name != "checkpoint"
        }
    )
    model._validate_params()
    model.schema_, model.target_name_ = schema, str(content["target"])
    model.n_features_in_ = len(schema.readings)
    if content["named"]:
        model.feature_names_in_ = np.array(schema.headers, dtype=object)
    if "significance" in content:
        model.significance_ = results.read_significance(content["significance"])
    if hasattr(model, "primitives"):
        model.primitives = given or None
    if isinstance(model, SymbolicRegressor):
        model.structure_ = structure
    if "targets" in content:
        model.models_ = {each["target"]: _read(each, given) for each in content["targets"]}
        return model
    for name in facts:
        setattr(model, f"{name}_", read_value(content["facts"][name]))
    model.ranges_ = tables.read_ranges(content["ranges"])
    _read_findings(model, content, read)
    return model


def _read_findings(model: Any, content: Saved, read: ProgramReader) -> None:
    if isinstance(model, SymbolicRegressor):
        model.finalists_ = [results.read_finalist(saved, read) for saved in content["front"]]
        model.estimate_ = model.finalists_[content["chosen"]].estimate
        model.outliers_ = pd.Index(read_value(content["outliers"]))
        asked = model.constraints or Constraints()
        model.rules_ = make_rules(
            model.schema_.columns,
            model.target_name_,
            units=model.units,
            constraints=Constraints(
                excluded=asked.excluded, dimensional_constants=asked.dimensional_constants
            ),
            structure=model.structure_,
        )
    elif isinstance(model, RuleModel):
        labels = pd.Series(read_value(content["classes"]), dtype=object)
        is_plain = content["class_type"] != "O"
        model.classes_ = (labels.infer_objects() if is_plain else labels).to_numpy()
        model.costs_, model.confusion_ = (
            read_array(content["costs"]),
            read_array(content["confusion"]),
        )
        model.std_errors_ = tuple(read_array(content["std_errors"]).tolist())
        model.rule_ = results.read_rule(content["rule"], read, len(labels))
        if content["cv_errors"]:
            errors = pd.Series(read_value(content["cv_errors"]), name="error")
            model.__dict__["cv_errors_"] = errors.rename_axis("bound")
    else:
        model.estimate_ = results.read_estimate(content["estimate"], read)


def _read_option(saved: Any, read: ProgramReader) -> Any:
    match saved:
        case {"rule": rule}:
            return results.read_rule(rule, read, classes=2)
        case {"constraints": fields}:
            return Constraints(**read_value(fields))
    return read_value(saved)
