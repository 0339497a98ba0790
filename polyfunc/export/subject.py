"""What an export needs to know of a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any, NamedTuple

from polyfunc.classify.rule import Rule
from polyfunc.data.computed import with_sources
from polyfunc.data.fields import Field
from polyfunc.data.schema import Schema
from polyfunc.data.structure import Structure
from polyfunc.explain.terms import Additive, additive_form
from polyfunc.inference.effects import Effect
from polyfunc.language.canonical import terms_of
from polyfunc.language.program import Column, Program, Sum, lookups_of
from polyfunc.settings import settings


class Score(NamedTuple):
    """A sum of terms: a regressor's formula, or the log-odds of one class of a rule.

    Attributes:
        effects: Those of its terms, already times `slope`, if they were measured.
        slope: With `intercept`, what turns the sum into log-odds.
        against: The classes that those odds are against, in words, unless they are all the others.
    """

    form: Additive
    effects: Sequence[Effect]
    label: Any = None
    slope: float = 1.0
    intercept: float = 0.0
    against: str = ""

    def ranked(self) -> list[tuple[Program, Effect]]:
        """Its terms with their effects, the most important first."""
        pairs = zip(self.form.terms, self.effects or repeat(Effect()), strict=False)
        return sorted(pairs, key=lambda pair: -pair[1].importance if self.effects else 0)


@dataclass(frozen=True)
class Subject:
    """A regressor's formula or a classifier's rule, and how its table is read.

    Attributes:
        by_name: Whether the training table's columns had names.
        classes: A classifier's labels.
        effects: For the formula, or for each of a rule's branches, those of its terms.
        is_model: Whether it is a formula that is a sum of short terms, and no law.
    """

    target: str
    answer: Program | Rule
    schema: Schema
    by_name: bool
    structure: Structure | None = None
    classes: Sequence[Any] = ()
    effects: Sequence[Sequence[Effect]] = ()
    is_model: bool = False

    @property
    def scores(self) -> list[Score]:
        answer, effects = self.answer, self.effects
        if not isinstance(answer, Rule):
            return [Score(additive_form(answer), effects[0] if effects else ())]
        branches = zip(answer.branches[: len(answer.programs)], effects or repeat(()), strict=False)
        return [
            Score(
                additive_form(Sum(terms_of(branch.score))),
                own,
                self.classes[branch.outcome],
                branch.slope,
                branch.intercept,
                ", if it is none of the classes above," if answer.is_cascade and place else "",
            )
            for place, (branch, own) in enumerate(branches)
        ]

    @property
    def is_long_sum(self) -> bool:
        """Whether it is a model or a rule that is better read term by term than as a whole."""
        is_long = any(p.size > settings.prices.longest or lookups_of(p) for p in self.programs)
        return is_long and (self.is_model or isinstance(self.answer, Rule))

    @property
    def probabilities(self) -> list[Program]:
        """That of each class, on rows where all of `checks` have a value."""
        return self.probable_rule.probabilities(len(self.classes))

    @property
    def probable_rule(self) -> Rule:
        """The rule, if its formulas determine its probabilities."""
        if not isinstance(self.answer, Rule):
            raise ValueError("Only a classifier has probabilities.")
        if self.answer.is_version_1:
            raise ValueError(
                "This rule is from format version 1, whose probabilities were adjusted to its"
                " threshold and have no formula. Fit it again to export them."
            )
        return self.answer

    def guarded(self, program: Program) -> Program:
        """Undefined at a series' start, where `predict` lacks the history."""
        return self.structure.guarded(program) if self.structure else program

    def checks(self, rule: Rule) -> list[Program]:
        """For each of a rule's programs, one that has no value just where the rule has none."""
        return [self.guarded(branch.score) for branch in rule.branches[: len(rule.programs)]]

    @property
    def computed(self) -> Program | Rule:
        """The answer as code must compute it, to agree with `predict` at a series' start."""
        return self.answer if isinstance(self.answer, Rule) else self.guarded(self.answer)

    @property
    def programs(self) -> list[Program]:
        return self.answer.programs if isinstance(self.answer, Rule) else [self.answer]

    @property
    def inputs(self) -> list[Column]:
        """The table's own columns that are read, directly or through lags and loops."""
        nodes = [node for program in self.programs for node in program.nodes()]
        nodes += [node.column for program in self.programs for node in lookups_of(program)]
        read = with_sources([node for node in nodes if isinstance(node, Column)])
        own = {column.index: column for column in read if column.index < len(self.schema.fields)}
        return [own[index] for index in sorted(own)]

    @property
    def labels(self) -> list[str]:
        return [str(label) for label in self.classes]

    @property
    def is_rate(self) -> bool:
        """Whether the formula gives the target's rate of change."""
        return self.structure is not None and self.structure.arrangement.is_state

    @property
    def group_by(self) -> str | None:
        return self.structure.arrangement.group_by if self.structure else None

    def field(self, column: Column) -> Field:
        return self.schema.fields[column.index]

    def is_filled(self, column: Column) -> bool:
        """A series' time may have no gaps, and those of its target are rows to forecast."""
        return not self.structure or column not in (self.structure.time, self.structure.past)


def wants_probability(output: str) -> bool:
    if output not in ("prediction", "probability"):
        raise ValueError(f"output must be 'prediction' or 'probability', not {output!r}.")
    return output == "probability"
