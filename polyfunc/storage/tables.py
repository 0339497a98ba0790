"""How a model reads a table, as JSON."""

from collections.abc import Collection, Iterable, Sequence
from numbers import Real
from typing import Any

import pandas as pd

from polyfunc.data.fields import LEFT_OUT, Field
from polyfunc.data.kinds import Kind
from polyfunc.data.limits import check_width
from polyfunc.data.schema import Reading, Schema
from polyfunc.data.spelling import Spelling
from polyfunc.data.structure import MOST_LAGS, Arrangement, Observations, ReaderUse, Structure
from polyfunc.language.program import Column
from polyfunc.language.types import Type
from polyfunc.storage.values import number, write_value

_TYPES = {Kind.BOOLEAN: Type.BOOLEAN, Kind.CATEGORY: Type.CATEGORY}


def write_schema(schema: Schema) -> list[dict[str, Any]]:
    columns: list[dict[str, Any]] = [
        {"header": name, "kind": kind.name.lower(), "missing": missing}
        for name, kind, missing in schema.readings
    ]
    for field in schema.fields:
        column = field.column
        columns[field.position] |= {
            "name": column.name,
            "positive": column.positive,
            "fill": number(column.fill),
            "levels": list(column.levels),
            "origin": field.origin,
            "whole": field.is_whole,
        }
        if field.spelling:
            columns[field.position]["spelling"] = field.spelling._asdict()
    return columns


def read_schema(saved: list[dict[str, Any]]) -> Schema:
    check_width(len(saved))
    readings = [
        Reading(str(c["header"]), Kind[c["kind"].upper()], int(c["missing"])) for c in saved
    ]
    kept = [place for place, reading in enumerate(readings) if reading.kind not in LEFT_OUT]
    fields = []
    for index, place in enumerate(kept):
        (header, kind, missing), entry = readings[place], saved[place]
        column = Column(
            index,
            str(entry["name"]),
            _TYPES.get(kind, Type.NUMBER),
            positive=bool(entry["positive"]),
            levels=tuple(map(str, entry["levels"])),
            fill=float(entry["fill"]),
            has_gaps=missing > 0,
            among=len(kept),
        )
        spelling = Spelling(**entry["spelling"]) if "spelling" in entry else None
        is_whole = bool(entry.get("whole"))
        fields.append(Field(header, place, kind, column, entry["origin"], spelling, is_whole))
    return Schema(readings, fields)


def write_ranges(ranges: dict[str, tuple[float, float]]) -> dict[str, Any]:
    return {name: list(map(number, ends)) for name, ends in ranges.items()}


def read_ranges(saved: dict[str, Any]) -> dict[str, tuple[float, float]]:
    return {name: (float(low), float(high)) for name, (low, high) in saved.items()}


def write_labels(labels: Iterable[Any]) -> list[Any]:
    """Row labels can be any object. Those that JSON has no form for become text."""

    def plain(label: Any) -> Any:
        if isinstance(label, tuple):
            return tuple(map(plain, label))
        return label if isinstance(label, Real | pd.Timestamp) else str(label)

    return [write_value(plain(label)) for label in labels]


def write_structure(structure: Structure, needed: Collection[str]) -> dict[str, Any]:
    """Readers that are not `needed` are left out, so that loading does not ask for them."""
    arrangement, seen = structure.arrangement, structure.observations
    return {
        "order_by": arrangement.order_by,
        "group_by": arrangement.group_by,
        "vectors": [[name, list(columns)] for name, columns in arrangement.vectors.items()],
        "lags": int(arrangement.lags),
        "target": arrangement.past,
        "target_lags": int(arrangement.past_lags),
        "derivative": bool(arrangement.is_state),
        "states": list(arrangement.states),
        "order": arrangement.order,
        "moving": list(seen.moving),
        "even_steps": seen.is_even,
        "readers": [
            {
                "name": use.reader.name,
                "vector": use.vector,
                "positive": use.positive,
                "levels": list(use.levels),
            }
            for use in seen.readers
            if use.reader.name in needed
        ],
    }


def read_structure(saved: dict[str, Any], schema: Schema, readers: Sequence[Any]) -> Structure:
    by_name, counts = {reader.name: reader for reader in readers}, range(MOST_LAGS + 1)
    arrangement = Arrangement(
        order_by=saved["order_by"],
        group_by=saved["group_by"],
        vectors=dict(saved["vectors"]),
        lags=counts.index(saved["lags"]),
        past=saved["target"],
        past_lags=counts.index(saved["target_lags"]),
        is_state=bool(saved["derivative"]),
        states=tuple(map(str, saved.get("states", ()))),
        order=(1, 2).index(saved.get("order", 1)) + 1,
    )
    uses = tuple(
        ReaderUse(by_name[use["name"]], use["vector"], bool(use["positive"]), tuple(use["levels"]))
        for use in saved["readers"]
    )
    return Structure(
        schema, arrangement, Observations(tuple(saved["moving"]), saved["even_steps"], uses)
    )
