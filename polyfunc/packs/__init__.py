"""Packs of primitives for particular fields. Each module is a pack, chosen by its name."""

from pathlib import Path

# A wheel has the packs here. A checkout keeps them in its top-level primitives/ folder.
_checkout = Path(__file__).parents[2]
if not any(Path(__file__).parent.glob("[!_]*.py")):
    __path__.append(str(_checkout / "primitives"))
