"""Load a saved model, of any format version so far, without running code."""

import os
import pkgutil
from typing import Any

import numpy as np
import pandas as pd

import polyfunc.packs
from polyfunc.data.gaps import with_gaps
from polyfunc.estimators.classifier import SymbolicClassifier
from polyfunc.estimators.constrained import ConstrainedLeastSquaresClassifier
from polyfunc.estimators.constraints import Constraints, make_rules
from polyfunc.estimators.given import FormulaRegressor
from polyfunc.estimators.given_system import SystemRegressor
from polyfunc.estimators.posing import Posing
from polyfunc.estimators.regressor import SymbolicRegressor
from polyfunc.estimators.rule import RuleModel
from polyfunc.estimators.saving import FACTS, as_list
from polyfunc.extend import resolve_primitives
from polyfunc.extend.resolution import added_primitives
from polyfunc.inference.result import Result
from polyfunc.inference.rivals import Rival
from polyfunc.language.optional import OPTIONAL
from polyfunc.language.rules import Rules
from polyfunc.settings import settings
from polyfunc.storage import document, results, systems, tables
from polyfunc.storage.programs import ProgramReader
from polyfunc.storage.results import Saved
from polyfunc.storage.values import read_array, read_value
lazy from polyfunc.discovery.rules import RuleResult
lazy from polyfunc.templates.reading import read_template

_CLASSES = {
    cls._saved_as: cls
    for cls in (
        SymbolicRegressor,
        FormulaRegressor,
        SystemRegressor,
        SymbolicClassifier,
        ConstrainedLeastSquaresClassifier,
    )
}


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
        packs = [name for name in content["packs"] if name in shipped or name in OPTIONAL]
        needed = list(map(str, content["primitives"]))
    given = as_list(primitives)
    # What the caller supplies takes the place of a pack with the same names.
    given = [*(pack for pack in packs if not _names(pack) & _names(given)), *given]
    if lacking := _lacking(needed, given):
        raise ValueError(
            f"The model in {path} calls {', '.join(map(repr, lacking))}, and a file holds no code."
            " Pass the same functions to load, as primitives=[...]."
        )
    with document.understanding(path):
        return _read(content, given)


def _names(primitives: Any) -> set[str]:
    return {each.name for each in added_primitives(primitives)}


def _lacking(needed: list[str], given: list[Any]) -> list[str]:
    supplied = {each.name for group in resolve_primitives(given) for each in group}
    return [name for name in needed if name not in supplied]


def _read(content: Saved, given: list[Any]) -> Any:
    cls, facts = _CLASSES[content["kind"]], FACTS[content["kind"]]
    primitives, readers = resolve_primitives(given)
    schema = tables.read_schema(content["columns"])
    schema = with_gaps(schema) if content.get("gaps") else schema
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
    if isinstance(model, Posing | SystemRegressor):
        model.structure_ = structure
    if "systems" in content and structure:
        model.systems_ = systems.read_systems(content["systems"], read, structure)
    if "targets" in content:
        model.models_ = {each["target"]: _read(each, given) for each in content["targets"]}
        return model
    for name in facts:
        setattr(model, f"{name}_", read_value(content["facts"][name]))
    model.ranges_ = tables.read_ranges(content["ranges"])
    _read_findings(model, content, read)
    if isinstance(model, SymbolicRegressor):
        _read_template(
            model,
            content,
            Rules(model.max_size or settings.policy.longest_law, primitives=primitives),
        )
    return model


def _read_template(model: SymbolicRegressor, content: Saved, rules: Rules) -> None:
    """The parts are not saved apart, since the skeleton shows where they are in the formula."""
    text, schema = model.template, model.schema_
    model.template_ = read_template(text, schema.columns, rules, schema.by_header) if text else None
    model.unidentified_ = [list(map(str, group)) for group in content.get("unidentified", ())]


def _read_result(content: Saved, read: ProgramReader) -> Result:
    """Version 1 has no rivals, and does not tell the search's choice from a later one."""
    front = tuple(results.read_finalist(saved, read) for saved in content["front"])
    best = range(len(front))[content["best" if "best" in content else "chosen"]]
    rivals = [results.read_rival(saved, read) for saved in content.get("rivals", ())]
    own = front[best].estimate
    rivals = [r._replace(estimate=own) if r.estimate.program == own.program else r for r in rivals]
    return Result(front, best, tuple(rivals or [Rival(own, 1.0)]), int(content.get("copies", 0)))


def _read_findings(model: Any, content: Saved, read: ProgramReader) -> None:
    if not isinstance(model, RuleModel):
        plain = content.get("on_all_rows")
        model.outliers_ = pd.Index(read_value(content.get("outliers", [])))
        model.outliers_left_out_ = bool(plain or content["facts"].get("outliers_left_out"))
        model.on_all_rows_ = plain and results.read_estimate(plain, read)
    if isinstance(model, SymbolicRegressor):
        model.result_ = _read_result(content, read)
        model.estimate_ = model.result_.front[content["chosen"]].estimate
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
        model.costs_ = read_array(content["costs"])
        saved = content.get("rules", [content])  # version 1 has one, and no front
        front = tuple(results.read_fitted_rule(each, read, len(labels)) for each in saved)
        model.fitted_ = front[content.get("chosen", 0)]
        if isinstance(model, SymbolicClassifier):
            digest, runs, found = content.get("progress", ("", 1, ()))
            model.data_digest_, model.runs_ = str(digest), int(runs)
            model.found_ = RuleResult(front, tuple(map(read, found)))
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
