"""Split the text of differential equations into their states and their right sides."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

type Equations = str | Sequence[str] | Mapping[str, str]

_NAME = r"`(?:[^`]|``)*`|\w+"
_LEFT_SIDE = re.compile(rf"(?:^|[;\n])[ \t]*d(2?)(?:\(\s*({_NAME})\s*\)|(\w+))\s*/\s*dt\1\s*=(?!=)")


def is_system(formula: Any) -> bool:
    if isinstance(formula, str):
        return bool(_LEFT_SIDE.search(formula))
    return isinstance(formula, Mapping | list | tuple)


def equations_in(formula: Equations) -> tuple[dict[str, str], int]:
    """Each state's right side, and the order of them all.

    >>> equations_in("d(prey)/dt = a*prey - b*prey*fox; dfox/dt = -c*fox")
    ({'prey': 'a*prey - b*prey*fox', 'fox': '-c*fox'}, 1)
    """
    if isinstance(formula, Mapping) and formula:
        return {str(name): side for name, side in formula.items()}, 1
    text = (formula if isinstance(formula, str) else "\n".join(formula)).strip()
    heads = list(_LEFT_SIDE.finditer(text))
    if not heads or heads[0].start():
        raise ValueError('Begin each equation as in "d(x)/dt =" or "d2(x)/dt2 =".')
    if len({head[1] for head in heads}) > 1:
        raise ValueError("The equations must all be of first order, or all of second order.")
    sides = {}
    for head, end in zip(heads, [*(head.start() for head in heads[1:]), None], strict=True):
        name = head[2] or head[3]
        name = name[1:-1].replace("``", "`") if name.startswith("`") else name
        if name in sides:
            raise ValueError(f"The state {name!r} has two equations.")
        sides[name] = text[head.end() : end].strip().rstrip(";").strip()
    return sides, 2 if heads[0][1] else 1
