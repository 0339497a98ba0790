"""Plans that keep the plain terms of a formula, and make new starts on what they leave."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle

import numpy as np

from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.robust import robust_regression
from polyfunc.language.program import Number, Program
from polyfunc.language.types import Type
from polyfunc.search.moves.remainder import other_remainders, plain_terms, tamed, with_waves
from polyfunc.search.plans.plan import Drafter, Plan
from polyfunc.settings import settings


class RemainderPlans:
    def __init__(self, drafter: Drafter) -> None:
        self._draft, self._archive, self._sample = drafter, drafter.archive, drafter.sample
        has_numbers = any(column.type is Type.NUMBER for column in drafter.columns)
        self._applies = has_numbers and len(drafter.sample) >= settings.remainders.fewest_rows
        self._scanned: set[bytes] = set()
        self._set_aside: set[frozenset[Program]] = set()
        self._prices = cycle(settings.plans.prices)

    def are_promising(self) -> bool:
        """Whether the best formula's plain terms leave little, or about what a whole law does.

        It is judged on a typical row, since near a pole any formula fits loosely.
        """
        rows = self._sample.thinned(settings.rows.exploring)
        program = self._archive.likeliest.candidate.canonical().program
        if isinstance(program, Number):
            return False
        plain = robust_regression(plain_terms(program, rows), rows).residuals
        whole = rows.target - evaluate(program, rows.columns)
        errors = [plain, whole, rows.target - np.median(rows.target)]
        left, by_whole, at_first = np.median(np.abs(errors), axis=1)
        is_whole = left < settings.remainders.as_whole * by_whole and not self._draft.is_lawless
        return bool(is_whole or left < settings.remainders.left * at_first)

    def waves(self) -> Iterator[Plan]:
        """A scan of each new best formula's residuals, or of the first if there is no law."""
        guide = self._archive.likeliest.candidate.canonical().program
        is_new = guide.code not in self._scanned and not (self._scanned and self._draft.is_lawless)
        if is_new and self._applies:
            self._scanned.add(guide.code)
            plan = self._tamed(guide, settings.plans.glance_bank, settings.plans.wave_work)
            yield plan._replace(starts=partial(with_waves, guide))

    def others(self, work: float, only_new: bool = False) -> Iterator[Plan]:
        """Roots, ratios and logarithms, beside a terse formula's terms or the best one's."""
        if self._applies and (not self._draft.is_lawless or self.are_promising()):
            guide = self._draft.terse_guide(self._prices)
            terms = frozenset(plain_terms(guide.program, self._sample))
            if not (only_new and terms in self._set_aside):
                self._set_aside.add(terms)
                plan = self._tamed(guide.program, settings.plans.bank, work)
                yield plan._replace(seeds=[guide], starts=partial(other_remainders, guide.program))

    def _tamed(self, guide: Program, bank: int, work: float) -> Plan:
        plan = self._draft.plan(settings.remainders.rows, bank, work, self._archive.best_law)
        columns = self._draft.focus(settings.plans.narrow)
        numbers = [c for c in columns or self._draft.columns if c.type is Type.NUMBER]
        rows = tamed(plan.rows, numbers, plain_terms(guide, plan.rows))
        return plan._replace(rows=rows, is_fresh=False, columns=columns)
