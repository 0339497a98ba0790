"""Hold a search to the user's units and constraints. Without any, it changes nothing."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from polyfunc.fitting.sample import Sample
from polyfunc.language.anchoring import anchored
from polyfunc.language.canonical import add, indicator, multiply
from polyfunc.language.loops import Element, Fold, Kind
from polyfunc.language.program import LOOKUPS, ONE, Column, Parameter, Program, columns_of
from polyfunc.language.rules import Rules
from polyfunc.language.types import Type
from polyfunc.model.candidate import UNNAMED, Candidate, Form
from polyfunc.schemes.calls import conditions
from polyfunc.schemes.scheme import Inputs
from polyfunc.search.buckingham import dimensionless_reductions
from polyfunc.search.moves.levels import named
from polyfunc.search.probing import Box
from polyfunc.search.reduction import Reduction
from polyfunc.selection.prior import form_cost
from polyfunc.stats.constants import constant_names


@dataclass(frozen=True)
class _LocalRules(Rules):
    """A local search's rules: they admit what can still be amended, if it `passes` a test."""

    passes: Callable[[Program], bool] | None = None

    def admits(self, program: Program) -> bool:
        return (
            program.size <= self.max_size
            and self.may_lead_to_admission(program)
            and (self.passes is None or self.passes(program))
        )


class ConstraintCheck:
    def __init__(self, inputs: Inputs, sample: Sample, rules: Rules) -> None:
        self._inputs, self._sample, self._rules = inputs, sample, rules
        asked, columns = rules.restrictions, [*inputs.columns, *inputs.elements]
        self._box = Box(columns, sample, asked) if asked and asked.limits_values else None
        self._template = asked.template if asked else None
        self._dimensionless: Reduction | None = None
        if rules.dimensions and not rules.dimensions.in_constants:
            rng = np.random.default_rng(0)
            found = dimensionless_reductions(inputs.columns, sample, rules, rng)
            self._dimensionless = next(found, None)

    def local_rules(self, is_strict: bool) -> Rules:
        """The rules of a local search. Strict ones prune children that break a constraint."""
        rules = self._rules
        if rules.dimensions is None and rules.restrictions is None:
            return rules
        if not is_strict:
            return _LocalRules(**_fields(replace(rules, dimensions=None)))
        passes = self._seems_to_hold_for if self._box else None
        return _LocalRules(**_fields(rules), passes=passes)

    def admits(self, program: Program) -> bool:
        return (
            self._rules.admits(program)
            and (not self._template or self._template.matched(program) is not None)
            and self._has_one_unit_for_each_constant(program)
            and (not self._box or self._box.holds_for(program))
        )

    def anchored(self, candidate: Candidate) -> Candidate:
        """The candidate with a constant eliminated for each value that it must have at a point."""
        if (program := self._anchored(candidate.program)) is candidate.program:
            return candidate
        form = candidate.form or Form(
            UNNAMED, form_cost(candidate.program, self._rules, self._sample)
        )
        return Candidate(
            program, candidate.loss, "pass through a point", candidate.canonical(), form
        )

    def amended(self, program: Program) -> Program:
        """The same function, with the columns that it must read and the constants units need."""
        dimensions, asked = self._rules.dimensions, self._rules.restrictions
        for column in asked.missing_from(program) if asked else ():
            program = add(program, multiply(Parameter(0.0), self._term_in(column)))
        if not dimensions:
            return program
        repaired = dimensions.repaired(program)
        # A constant that it gains moves the later ones up, and lookups are named by their places.
        return named(repaired) if program.uses & LOOKUPS and not self._template else repaired

    def certified(self, program: Program) -> Program | None:
        """A formula as it will be printed, or None if its last fit made it break a constraint."""
        dimensions, asked = self._rules.dimensions, self._rules.restrictions
        if dimensions is None and asked is None:
            return program
        if not self.admits(program):
            return None
        return dimensions.repaired(program) if dimensions else program

    def why_nothing_fits(self) -> str:
        dimensions = self._rules.dimensions
        if dimensions and not dimensions.in_constants and self._dimensionless is None:
            return (
                f"No product of powers of the columns has the target's unit, {dimensions.target},"
                " on every row. Add the missing quantity as a column that varies, or allow"
                " dimensional constants."
            )
        what = "template, units" if self._template else "units"
        return (
            f"The search found no formula that satisfies the {what} and constraints within"
            f" max_size={self._rules.max_size}. Check that the data agree with them, or raise"
            " max_size or the effort."
        )

    def _has_one_unit_for_each_constant(self, program: Program) -> bool:
        """Units are found for each place, and a tied constant stands in several."""
        if not (dimensions := self._rules.dimensions):
            return True
        names = [name for name, _ in constant_names(program)]
        units = dimensions.of_constants(program)
        return all(
            unit.matches(units[names.index(n)]) for n, unit in zip(names, units, strict=True)
        )

    def _seems_to_hold_for(self, program: Program) -> bool:
        return not self._box or self._box.seems_to_hold_for(self._anchored(program))

    def _anchored(self, program: Program) -> Program:
        asked = self._rules.restrictions
        # Eliminating a constant would rewrite a template's skeleton.
        for point, value in asked.anchors if asked and not self._template else ():
            program = anchored(program, point, value)
        return program

    def _term_in(self, column: Column) -> Program:
        """A plain term that reads the column, in the target's dimension if constants have none."""
        term: Program = column
        if isinstance(column, Element):
            term = Fold(Kind.SUM, range(len(column.vector)), (column,))
        elif column.type is not Type.NUMBER:
            term = indicator(next(conditions(column, self._inputs)))
        reduction = self._dimensionless
        if reduction is None:
            return term
        factors = (ONE, *reduction.variables, term)
        terms = (multiply(reduction.scale, f) for f in factors if f.type is Type.NUMBER)
        return next((other for other in terms if column in columns_of(other)), term)


def _fields(rules: Rules) -> dict[str, Any]:
    return {field.name: getattr(rules, field.name) for field in fields(rules)}
