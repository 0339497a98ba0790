"""What a regressor allows beside a template, and how it shows the parts."""

from collections.abc import Mapping, Sequence
from typing import Any

from polyfunc.explain.text import Text, to_text
from polyfunc.language.template import Template


def check_options(model: Any) -> None:
    """Refuse the options that a search within a template would ignore."""
    conflicts = {
        'method="linear"': model.method == "linear",
        "guesses": model.guesses,
        "order_by, group_by, vectors or data-access primitives": model.structure_,
        "n_searches": model.n_searches > 1,
        "checkpoint": model.checkpoint is not None,
        "warm_start": model.warm_start,
    }
    for option in filter(conflicts.get, conflicts):
        raise ValueError(f"A template cannot be combined with {option}.")


def part_texts(template: Template) -> dict[str, str]:
    return {
        f"{name}({', '.join(Text().name(formal.name) for formal in formals)})": to_text(body)
        for name, (formals, body) in template.parts.items()
    }


def template_lines(parts: Mapping[str, str], unidentified: Sequence[Sequence[str]]) -> list[str]:
    """The summary's section on the parts, and on what the skeleton leaves open."""
    lines = [f"{heading} = {text}" for heading, text in parts.items()]
    for *others, last in unidentified:
        lines.append(
            f"The template cannot tell apart {', '.join(others)} and {last}:"
            " a change in one can be undone in the rest."
            if others
            else f"The template cannot identify {last}, which has no effect on the whole."
        )
    return lines
