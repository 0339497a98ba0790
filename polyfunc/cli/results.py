"""A fitted model as text, LaTeX or JSON."""

import json
import math
import warnings
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from polyfunc.cli.problem import Problem
from polyfunc.cli.spreadsheets import csv_text
from polyfunc.cli.terminal import export, remark, show
from polyfunc.data.kinds import Kind
from polyfunc.data.schema import LeftOutWarning, listed
from polyfunc.estimators.loading import load
from polyfunc.estimators.noise import precisions
from polyfunc.estimators.permutation import permutation_test
from polyfunc.storage.likelihoods import write_likelihood

_FORMULA_WIDTH = 90
_RIVALS_SHOWN, _LEAST_PROBABILITY = 4, 0.005


def load_model(path: Path, primitives: list[str | Path], size: int | None) -> Any:
    model = load(path, primitives)
    if size is not None:
        select_size(model, size)
    return model


def parts_of(model: Any) -> list[Any]:
    """A model for each target."""
    return list(model.models_.values()) if hasattr(model, "models_") else [model]


def select_size(model: Any, size: int) -> None:
    """A search is too dear to lose to a size that nobody could know beforehand."""
    if not hasattr(model, "front_"):
        raise click.UsageError("--size needs a model with a front: one discovered formula.")
    sizes = model.front_["size"]
    nearest = int(sizes[sizes <= max(size, sizes.min())].max())
    if nearest != size:
        remark(f"The front has no formula of size {size}, so that of size {nearest} is taken.")
    model.select(nearest)


def hush_repeats(output: dict[str, Any]) -> None:
    """The result lists the columns that were left out, unless it is bare LaTeX."""
    if "latex" not in output:
        warnings.simplefilter("ignore", LeftOutWarning)


def add_significance(model: Any, problem: Problem, **settings: Any) -> None:
    """The model keeps the result, and every output then shows it."""
    weights = problem.noise.get("sample_weight")
    if "sigma" in problem.noise:
        weights = precisions(None, problem.noise["sigma"], len(problem.y))
    try:
        permutation_test(model, problem.X, problem.y, sample_weight=weights, **settings)
    except KeyboardInterrupt:
        remark("The permutation test was interrupted, so the result has no p-value.")


def deliver(model: Any, problem: Problem, output: dict[str, Any]) -> None:
    try:
        print_model(model, output)
    finally:  # a closed pipe must not cost the files
        if "save" in output:
            model.save(output["save"])
        if "report" in output:
            model.report(output["report"], problem.X, problem.y)


def print_model(model: Any, output: dict[str, Any]) -> None:
    parts = parts_of(model)
    asked = {"output": "probability"} if "probability" in output else {}
    wholes = [model] if hasattr(model, "system_") else parts
    if "json" in output:
        show(json_text(_facts(model) if len(parts) == 1 else list(map(_facts, parts))))
    elif "ode" in output:
        if not hasattr(model, "system_"):
            raise ValueError("--ode needs a system of differential equations.")
        export(model.to_ode())
    elif "python" in output:
        sources = (part.to_python(**asked).rstrip() + "\n" for part in wholes)
        export("\n\n".join(sources))
    elif "sql" in output:
        table, dialect = output["sql"], output.get("dialect", "sqlite")
        export(
            "\n".join(
                part.to_sql(table, dialect=dialect, **asked).rstrip() + "\n" for part in parts
            )
        )
    elif "latex" in output:
        show("\n".join(part.to_latex() for part in wholes))
    elif "scorecard" in output:
        if not is_classifier(model):
            raise click.UsageError("--scorecard is for a classifier's rule.")
        export(csv_text(model.scorecard()))
    elif "words" in output:
        show("\n\n".join(part.to_words() for part in parts))
    else:
        show("\n\n\n".join(map(_overview, wholes)))


def json_text(value: Any) -> str:
    return json.dumps(_as_data(value), indent=2, allow_nan=False)


def _overview(model: Any) -> str:
    sections = [model.summary()]
    # Where the data do not decide, the summary has the rivals.
    is_whole = hasattr(model, "rivals_") and not hasattr(model, "models_")
    if is_whole and model._rivals() and model._is_decided():
        sections += _rivals(model.rivals_)
    if hasattr(model, "front_") and len(model.front_) > 1:
        sections.append(_front(model.front_))
    return "\n\n".join([*sections, _readings(model.columns_)])


def _facts(model: Any) -> dict[str, Any]:
    result = {
        "task": "classification" if is_classifier(model) else "regression",
        "target": model.target_name_,
        "formula": model.to_text(),
        "latex": model.to_latex(),
        **(_rule_facts(model) if is_classifier(model) else _formula_facts(model)),
        "terms": model.terms_.reset_index(),
        "coefficients": model.coefficients_.reset_index(names="name"),
        "columns": model.columns_.reset_index(names="name"),
    }
    if hasattr(model, "front_"):
        result["front"] = model.front_
    if hasattr(model, "rivals_"):
        result["rivals"] = model.rivals_
    if parts := getattr(model, "parts_", None):
        result |= {"parts": parts, "unidentified": model.unidentified_}
    if test := getattr(model, "significance_", None):
        result["significance"] = {
            "p_value": test.p_value,
            "significance_index": test.significance_index,
            "permutations": len(test.null_errors),
        }
    return result


def _formula_facts(model: Any) -> dict[str, Any]:
    fit, held_out = model.estimate_, model._held_out()
    return {
        "rows": fit.rows,
        "size": fit.program.size,
        "rmse": fit.rmse,
        "r2": fit.r2,
        "held_out": {"rows": held_out.rows, "rmse": held_out.rmse, "r2": held_out.r2},
        "noise": {
            "kind": write_likelihood(fit.likelihood)["kind"],
            "description": fit.likelihood.describe(),
        },
        "outliers": list(model.outliers_),
        "outliers_left_out": model.outliers_left_out_,
    }


def _rule_facts(model: Any) -> dict[str, Any]:
    held_out = model.fitted_.held_out
    return {
        "classes": model.classes_,
        "complexity": model.complexity_,
        "training_accuracy": model.training_accuracy_,
        "held_out_accuracy": held_out.accuracy,
        "held_out_rows": held_out.rows,
        "held_out_log_loss": held_out.log_loss,
        "held_out_auc": held_out.auc,
        "majority_accuracy": held_out.majority,
        "majority_log_loss": held_out.majority_log_loss,
        "notes": model._unanswered(),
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


def _rivals(rivals: pd.DataFrame) -> list[str]:
    """A section on them, unless one has all the probability."""
    likely = rivals[rivals["probability"] > _LEAST_PROBABILITY].head(_RIVALS_SHOWN)
    lines = ["The likeliest formulas:"]
    for row in likely.to_dict("records"):
        name = f"  [{row['shape']}]" * bool(row["shape"])
        lines.append(f"{row['probability']:6.0%}  {_shortened(row['formula'])}{name}")
    return ["\n".join(lines)] * (len(likely) > 1)


def _shortened(text: str) -> str:
    return text if len(text) <= _FORMULA_WIDTH else text[: _FORMULA_WIDTH - 3] + "..."


def _front(front: pd.DataFrame) -> str:
    error = "rmse" if "rmse" in front else "log_loss"
    lines = [
        "The best formula of each size (--size picks another):",
        f"  size {error:>10}  formula",
    ]
    for row in front.to_dict("records"):
        text, rmse = _shortened(row["formula"]), float(f"{row[error]:.4g}")
        lines.append(f"{'>' * row['chosen']:1} {row['size']:4} {rmse:10g}  {text}")
    return "\n".join(lines)


def _readings(columns: pd.DataFrame) -> str:
    """A line for each way that columns were read."""
    lines = ["How the columns were read:"]
    for (kind, detail, missing), alike in columns.groupby(list(columns), sort=False):
        facts = "; ".join(filter(None, [str(detail), f"{missing} missing" if missing else ""]))
        lines.append(f"  {listed(list(alike.index))}: {kind}" + f" ({facts})" * bool(facts))
    if (columns["read_as"] == Kind.IDENTIFIER.value).any():
        lines.append("To use an identifier after all, give --number or --category.")
    return "\n".join(lines)
