"""The file around whatever is saved: its version, its checksum, and safe writing and reading."""

import hashlib
import json
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

VERSION = 2
MAX_BYTES = 64 * 2**20

_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2)  # seconds


def destination(path: str | os.PathLike[str]) -> Path:
    """The file that `write` would replace. Raises OSError if its folder cannot be written to."""
    path = Path(path).expanduser().resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {path.parent}.")
    if not os.access(path.parent, os.W_OK):
        raise PermissionError(f"Cannot write {path}: the folder {path.parent} is read-only.")
    return path


def write(path: str | os.PathLike[str], content: dict[str, Any]) -> None:
    """Replace the file in one step, so that it is never seen, or left, half written."""
    document = {"format": "polyfunc", "version": VERSION, "sha256": _digest(content)}
    text = json.dumps(document | {"content": content}, allow_nan=False)
    if len(text) > MAX_BYTES:
        raise ValueError(f"The model takes {len(text):,} bytes, and the limit is {MAX_BYTES:,}.")
    path = destination(path)
    with tempfile.TemporaryDirectory(prefix=".polyfunc-", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        with draft.open("w", encoding="ascii") as file:
            file.write(text + "\n")
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            draft.chmod(path.stat().st_mode)
        _replace(draft, path)


def _replace(draft: Path, path: Path) -> None:
    """Windows refuses while anything has either file open, as a virus scanner briefly does."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(pause)
    draft.replace(path)


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
    path = Path(path).expanduser()
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than a saved model can be ({MAX_BYTES:,} bytes).")
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged, or is not a polyfunc file: {error}") from None
    if not isinstance(document, dict) or document.get("format") != "polyfunc":
        raise ValueError(f"{path} is not a polyfunc file.")
    version, content = document.get("version"), document.get("content")
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"{path} has format version {version}, from a newer polyfunc. This one reads up to"
            f" version {VERSION}: upgrade polyfunc to open it."
        )
    if (
        version not in range(1, VERSION + 1)
        or not isinstance(content, dict)
        or document.get("sha256") != _digest(content)
    ):
        raise ValueError(f"{path} is damaged: its content does not match its checksum.")
    return content


@contextmanager
def understanding(path: str | os.PathLike[str]) -> Iterator[None]:
    """Report content that has a right checksum but makes no sense as a damaged file."""
    try:
        yield
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise ValueError(f"{path} is damaged: {type(error).__name__}: {error}") from error


def _digest(content: dict[str, Any]) -> str:
    """Of the content and not its layout, so that a file can be reformatted."""
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()
