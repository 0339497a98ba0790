"""Keep a search's best programs on disk as it runs, and carry on from them."""

import hashlib
import os
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from polyfunc.fitting.sample import Sample
from polyfunc.language.primitive import Primitive
from polyfunc.language.program import Column
from polyfunc.model.candidate import Candidate
from polyfunc.storage import document
from polyfunc.storage.programs import ProgramReader, ProgramWriter
from polyfunc.storage.results import read_lineage, write_lineage


def digest_of(columns: list[Column], sample: Sample) -> str:
    """Tells one training table from another, without keeping any of it."""
    digest = hashlib.sha256(repr([(column.name, column.levels) for column in columns]).encode())
    for array in (sample.columns, sample.target, sample.weights):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


class Checkpoint:
    """The candidates of earlier runs on one table, and a place for this run's.

    `former_digest` gives the table's digest in format version 1, and is called only if need be.

    Attributes:
        runs: How many runs came before. Each explores in its own way.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None,
        digest: str,
        former_digest: Callable[[], str],
        own: list[Column],
        inputs: list[Column],
        primitives: tuple[Primitive, ...],
    ) -> None:
        self._path = None if path is None else document.destination(path)
        self._digest, self._former_digest, self._own = digest, former_digest, own
        self._read = ProgramReader(own, inputs, primitives)
        self._usable = {p.name for p in primitives} | {
            column.definition.reader.name
            for column in inputs
            if hasattr(column.definition, "reader")
        }
        self.runs = 0
        self.candidates: list[Candidate] = []
        if self._path is not None and self._path.exists():
            content = document.read(self._path)
            if content.get("kind") != "checkpoint":
                raise ValueError(f"{path} holds a model, not a checkpoint. Choose another path.")
            self.resume(content, f"The checkpoint {path}")

    def resume(self, content: dict[str, Any], source: str) -> None:
        if (digest := content.get("data")) != self._digest and digest != self._former_digest():
            raise ValueError(
                f"{source} comes from other data, or from other weights, lags or columns."
                " A search can only resume on the same table."
            )
        with document.understanding(source):
            lacking = [name for name in content["primitives"] if name not in self._usable]
            if not lacking:
                self.runs = max(self.runs, int(content["runs"]))
                self.candidates += [read_lineage(each, self._read) for each in content["programs"]]
        if lacking:
            raise ValueError(f"{source} needs the primitives {lacking}: pass them in primitives.")

    def keep(self, candidates: list[Candidate]) -> None:
        """Write them if possible. A failure must not cost the search that it was to protect."""
        if self._path is None:
            return
        content = content_of(candidates, self._own, self._digest, self.runs + 1)
        try:
            document.write(self._path, content)
        except OSError as error:
            warnings.warn(
                f"Could not update the checkpoint {self._path}: {error.strerror or error}. The fit"
                " goes on, and the file may lack its latest formulas.",
                stacklevel=2,
            )


def content_of(
    candidates: list[Candidate], own: list[Column], digest: str, runs: int
) -> dict[str, Any]:
    write = ProgramWriter(own)
    programs = [write_lineage(candidate, write) for candidate in candidates]
    return {
        "kind": "checkpoint",
        "data": digest,
        "runs": runs,
        "primitives": list(write.custom),
        "programs": programs,
    }
