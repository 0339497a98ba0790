"""Class weights and costs, from the text of the command line to the target's own labels."""

from typing import Any

import click
import pandas as pd

from polyfunc.data.schema import listed


def with_classes(parameters: dict[str, Any], target: pd.Series) -> dict[str, Any]:
    """Those of the parameters that name classes."""
    labels = {text: label for label in target.dropna().unique().tolist() for text in _texts(label)}
    known = listed(sorted(map(str, dict.fromkeys(labels.values()))))
    read: dict[str, Any] = {}
    if (texts := list(parameters.get("class_weight", ()))) == ["balanced"]:
        read["class_weight"] = "balanced"
    elif texts:
        read["class_weight"] = {}
        for name, _, weight in (text.rpartition("=") for text in texts):
            if name.strip() not in labels:
                raise click.UsageError(
                    f"--class-weight takes balanced, or CLASS=WEIGHT. The classes are {known}."
                )
            read["class_weight"][labels[name.strip()]] = click.FloatRange(0)(weight.strip())
    for text, cost in parameters.get("costs", {}).items():
        # A label may itself hold a comma.
        cuts = ((text[:k].strip(), text[k + 1 :].strip()) for k, c in enumerate(text) if c == ",")
        pair = next((pair for pair in cuts if set(pair) <= labels.keys()), None)
        if pair is None:
            raise click.UsageError(f"--cost takes TRUE,ANSWER=COST. The classes are {known}.")
        read.setdefault("costs", {})[labels[pair[0]], labels[pair[1]]] = cost
    return read


def _texts(label: Any) -> set[str]:
    """The ways in which a user may write it."""
    if isinstance(label, bool):
        return {str(label), str(label).lower(), str(label).upper()}
    return {str(label), str(label).removesuffix(".0") if isinstance(label, float) else str(label)}
