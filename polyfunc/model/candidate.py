"""A program that a search has fitted, and how it came by it."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from polyfunc.fitting.fitter import EXACT_LOSS
from polyfunc.fitting.sample import Sample
from polyfunc.language.parser import canonical_form
from polyfunc.language.program import Parameter, Program

GUESS = "guess"  # the name of the form of a formula that the user gave
UNNAMED = ""  # that of a formula which the search found, but which must stay as it is written


def log_loss(loss: float) -> float:
    return math.log(loss + EXACT_LOSS)


class Form(NamedTuple):
    """A formula that was named before the rows were seen, and its prior cost in nats."""

    name: str
    cost: float


@dataclass(eq=False)
class Candidate:
    """A fitted program, and the move that derived it from its parent.

    Attributes:
        loss: The sample's `spread`, times the share that the program leaves unexplained.
        form: For a standard shape or a guess, which stays as it is written and is not canonical.
    """

    program: Program
    loss: float
    move: str
    parent: Candidate | None = None
    form: Form | None = None
    log_loss: float = field(init=False)

    def __post_init__(self) -> None:
        self.log_loss = log_loss(self.loss)

    @classmethod
    def mean_of(cls, sample: Sample) -> Candidate:
        return cls(Parameter(sample.mean), sample.spread, "mean")

    @property
    def is_exact(self) -> bool:
        return self.loss < 100 * EXACT_LOSS

    def canonical(self) -> Candidate:
        """The same function, in the form that the moves take."""
        if self.form is None:
            return self
        return Candidate(canonical_form(self.program), self.loss, self.move, self.parent)

    def refitted(self, program: Program, loss: float) -> Candidate:
        """This candidate after a fit to other rows, which may have simplified it."""
        if program.code == self.program.code:
            return Candidate(program, loss, self.move, self.parent, self.form)
        return Candidate(program, loss, "specialize", self)

    def score(self, price: float) -> float:
        """Lower is better, when a nat of cost is worth `price` in the logarithm of the loss."""
        return self.log_loss + price * self.program.cost
