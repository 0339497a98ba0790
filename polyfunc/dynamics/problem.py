"""All that a search for a system is asked."""

from collections.abc import Sequence
from dataclasses import dataclass

from polyfunc.dynamics.noise import Noise
from polyfunc.dynamics.runs import Runs
from polyfunc.language.program import Column, Program
from polyfunc.language.rules import Rules


@dataclass(frozen=True)
class SystemProblem:
    """Runs whose equations are to be found.

    Attributes:
        columns: What the equations may read: the states, driving inputs and time.
        rules: One for each equation.
        noise: What is known of it, with a first guess at the rest.
        guesses: The user's own formulas, each of which may be any of the equations.
    """

    runs: Runs
    columns: list[Column]
    rules: Sequence[Rules]
    noise: Noise
    guesses: Sequence[Program] = ()
    seed: int = 0
