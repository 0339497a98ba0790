"""All that a fit is asked: the rows, what is known of their noise, and the rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from polyfunc.fitting.sample import Sample
from polyfunc.language.program import Column, Program
from polyfunc.language.rules import Rules
from polyfunc.language.template import Template
from polyfunc.model.losses import LEAST_SQUARES, NoisePrior
from polyfunc.stats.bounds import UNBOUNDED, Bounds


@dataclass(frozen=True)
class Problem:
    """A regression to solve.

    Attributes:
        columns: The inputs that formulas may read.
        sample: The rows that are evidence, which copies are not.
        copies: How often each of them stood in the table, if any was copied.
        guesses: The user's own formulas, as written.
        robust_errors: Whether standard errors are to be HC3.
        bounds: Those on the constants of a given formula.
        input_errors: The known standard deviations of its inputs, by the columns' indices.
        groups: The column that parts a table into series. Formulas read it only through lookups.
        template: The skeleton that the formula must have, if the user gave one.
        by_level: Whether a search may give constants a value for each level.
    """

    columns: list[Column]
    sample: Sample
    rules: Rules
    noise: NoisePrior = LEAST_SQUARES
    copies: np.ndarray | None = None
    guesses: Sequence[Program] = ()
    robust_errors: bool = False
    seed: int = 0
    bounds: Bounds = UNBOUNDED
    input_errors: Mapping[int, np.ndarray] = field(default_factory=dict)
    groups: Column | None = None
    template: Template | None = None
    by_level: bool = True

    @property
    def copied_rows(self) -> int:
        return 0 if self.copies is None else int(self.copies.sum()) - len(self.copies)

    @property
    def categories(self) -> list[Column]:
        """Those by which a search may let constants vary. HC3 errors allow none."""
        if not self.by_level or self.robust_errors:
            return []
        columns = [*self.columns, *filter(None, [self.groups])]
        return [c for c in columns if len(c.levels) > 1 and self.rules.admits_part(c)]

    @cached_property
    def all_rows(self) -> Sample:
        """What the final constants are fitted to: copies add weight to a row, but no rows."""
        if self.copies is None:
            return self.sample
        shares = self.copies / self.copies.mean()
        return replace(self.sample, weights=self.sample.weights * np.sqrt(shares))
