"""A system of differential equations as text, as LaTeX, and as a function for `solve_ivp`."""

import inspect
from collections.abc import Mapping
from textwrap import indent

from polyfunc.dynamics.estimate import SystemEstimate
from polyfunc.explain.latex import Latex
from polyfunc.explain.notation import Piece, decimal
from polyfunc.explain.text import Text, to_text
from polyfunc.export.python import Python, helpers_of
from polyfunc.export.subject import Subject
from polyfunc.language.program import Column, Lookup, columns_of
from polyfunc.language.types import Type


def left_side(name: str, order: int) -> str:
    twice = "2" * (order == 2)
    return f"d{twice}({Text().name(name)})/dt{twice}"


def system_text(system: SystemEstimate, symbols: Mapping[int, str] | None = None) -> list[str]:
    """A line for each equation."""
    return [
        f"{left_side(state.name, system.order)} = {to_text(equation, symbols)}"
        for state, equation in zip(system.states, system.equations, strict=False)
    ]


def system_latex(system: SystemEstimate) -> str:
    latex, twice = Latex(), "^{2}" * (system.order == 2)
    lines = [
        rf"\frac{{d{twice}\,{latex.name(state.name)}}}{{dt{twice}}} &= {latex.write(equation)}"
        for state, equation in zip(system.states, system.equations, strict=False)
    ]
    return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"


class _Rates(Python):
    """Columns are plain variables: the time, the states, and an argument for each other input."""

    def _column(self, column: Column) -> Piece:
        name = self.variable(column.index, column.name)
        return Piece(f"bool({name})" if column.type is Type.BOOLEAN else name)

    def _lookup(self, node: Lookup) -> Piece:
        value = f"{node.table!r}.get({self.write(node.column)}, {decimal(node.value)})"
        return self.step(("lookup", node.name), node.name, value)

    def is_free(self, name: str) -> bool:
        return name not in ("state", "rates") and super().is_free(name)


def to_ode(system: SystemEstimate, subject: Subject) -> str:
    writer = _Rates(subject)
    states = [writer.variable(state.index, state.name) for state in system.states]
    time = writer.variable(system.time.index, "t")
    inputs = [
        column
        for column in columns_of(system.program)
        if column not in (system.time, *system.states)
    ]
    names = [writer.variable(column.index, column.name) for column in inputs]
    sides = [writer.write(side) for side in system.program.args]
    summary = f"The rates of {', '.join(states)}, for scipy.integrate.solve_ivp."
    summary += " An input is a value, or a function of the time." * bool(inputs)
    body = [
        f'"""{summary}"""',
        f"{', '.join(states)}{',' * (len(states) == 1)} = np.asarray(state, float)",
        *(
            f"{name} = {value if not column.levels else f'str({value})'}"
            for name, column in zip(names, inputs, strict=True)
            for value in [f"{name}({time}) if callable({name}) else {name}"]
        ),
        *(f"{name} = {value}" for name, value in writer.steps.items()),
        "return np.array([",
        *(f"    {side}," for side in sides),
        "], float)",
    ]
    arguments = ", ".join([time, "state", *names, *writer.parameters])
    function = f"def rates({arguments}):\n" + indent("\n".join(body), "    ") + "\n"
    helpers = [inspect.getsource(helper) for helper in helpers_of(function)]
    imports = "import math\n\n" * ("math." in "".join(helpers)) + "import numpy as np\n"
    return "\n\n".join([imports, function, *helpers])
