"""A fitted model as text, LaTeX or JSON."""

import json
import math
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from polyfunc.cli.problem import Problem
from polyfunc.cli.terminal import show
from polyfunc.data.schema import listed
from polyfunc.estimators.noise import precisions
from polyfunc.estimators.permutation import permutation_test

_FORMULA_WIDTH = 90


def add_significance(model: Any, problem: Problem, **settings: Any) -> None:
    """The model keeps the result, and every output then shows it."""
    weights = problem.noise.get("sample_weight")
    if "sigma" in problem.noise:
        weights = precisions(None, problem.noise["sigma"], len(problem.y))
    permutation_test(model, problem.X, problem.y, sample_weight=weights, **settings)


def deliver(model: Any, problem: Problem, output: dict[str, Any]) -> None:
    if "json" in output:
        show(as_json(model))
    else:
        show(model.to_latex() if "latex" in output else as_text(model))


def as_text(model: Any) -> str:
    sections = [model.summary()]
    if hasattr(model, "front_") and len(model.front_) > 1:
        sections.append(_front(model.front_))
    return "\n\n".join([*sections, _readings(model.columns_)])


def as_json(model: Any) -> str:
    result = {
        "task": "classification" if is_classifier(model) else "regression",
        "target": model.target_name_,
        "formula": model.to_text(),
        "latex": model.to_latex(),
        **(_rule_facts(model) if is_classifier(model) else _formula_facts(model)),
        "coefficients": model.coefficients_.reset_index(names="name"),
        "columns": model.columns_.reset_index(names="name"),
    }
    if hasattr(model, "front_"):
        result["front"] = model.front_
    if test := getattr(model, "significance_", None):
        result["significance"] = {
            "p_value": test.p_value,
            "significance_index": test.significance_index,
            "permutations": len(test.null_errors),
        }
    return json.dumps(_as_data(result), indent=2, allow_nan=False)


def _formula_facts(model: Any) -> dict[str, Any]:
    fit = model.estimate_
    return {"rows": fit.rows, "size": fit.program.size, "rmse": fit.rmse, "r2": fit.r2}


def _rule_facts(model: Any) -> dict[str, Any]:
    return {
        "classes": model.classes_,
        "complexity": model.complexity_,
        "training_accuracy": model.training_accuracy_,
        "held_out_accuracy": getattr(model, "held_out_accuracy_", None),
        "confusion": model.confusion_,
    }


def _as_data(value: Any) -> Any:
    """What JSON can hold. It has no NaN or infinity, so those become null."""
    if isinstance(value, pd.DataFrame):
        return _as_data(value.to_dict("records"))
    if isinstance(value, np.ndarray | np.generic):
        return _as_data(value.tolist())
    if isinstance(value, dict):
        return {key: _as_data(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_data(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, int | None) else str(value)


def _front(front: pd.DataFrame) -> str:
    lines = ["The best formula of each size (--size picks another):", "  size       rmse  formula"]
    for row in front.to_dict("records"):
        text = row["formula"]
        text = text if len(text) <= _FORMULA_WIDTH else text[: _FORMULA_WIDTH - 3] + "..."
        lines.append(f"{'>' * row['chosen']:1} {row['size']:4} {row['rmse']:10.4g}  {text}")
    return "\n".join(lines)


def _readings(columns: pd.DataFrame) -> str:
    """A line for each way that columns were read."""
    lines = ["How the columns were read:"]
    for (kind, detail, missing), alike in columns.groupby(list(columns), sort=False):
        facts = "; ".join(filter(None, [str(detail), f"{missing} missing" if missing else ""]))
        lines.append(f"  {listed(list(alike.index))}: {kind}" + f" ({facts})" * bool(facts))
    return "\n".join(lines)
