"""A candidate as the criterion has measured it."""

from typing import NamedTuple

from polyfunc.model.candidate import Candidate
from polyfunc.model.likelihood import Likelihood


class Entry(NamedTuple):
    """A candidate and a likelihood, fitted to the ranking rows.

    Attributes:
        as_law: Their description length on those rows.
        length: The same, unless the reference model shows it to be a mere model.
        is_accepted: See `Criterion.accepts`.
    """

    candidate: Candidate
    likelihood: Likelihood
    as_law: float
    length: float
    is_accepted: bool = True

    @property
    def name(self) -> str:
        """That of its form, if it has one."""
        return self.candidate.form.name if self.candidate.form else ""

    @property
    def is_model(self) -> bool:
        return self.length != self.as_law
