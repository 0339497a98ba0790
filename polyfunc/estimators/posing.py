"""From a user's table and options to the problem that a search solves."""

import copy
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from os import PathLike
from typing import Any

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval

from polyfunc.data.copies import pooled, without_copies
from polyfunc.data.gaps import with_gaps, without_gaps
from polyfunc.data.schema import as_frame
from polyfunc.data.structure import MOST_LAGS
from polyfunc.estimators.constraints import Constraints, make_rules
from polyfunc.estimators.noise import is_covariance, noise_of, precisions
from polyfunc.estimators.structured import StructuredTable
from polyfunc.estimators.templates import check_options
from polyfunc.extend import resolve_primitives
from polyfunc.fitting.sample import Sample
from polyfunc.language.loops import Element
from polyfunc.language.primitive import Primitive
from polyfunc.language.program import Column
from polyfunc.language.rules import Rules
from polyfunc.language.template import Template
from polyfunc.model.candidate import Candidate
from polyfunc.model.custom import Loss
from polyfunc.model.problem import Problem
from polyfunc.storage.checkpoint import Checkpoint, content_of, digest_of
from polyfunc.storage.version_1 import with_lower_medians
lazy from polyfunc.discovery.guesses import read_guesses
lazy from polyfunc.templates.reading import read_template

SEARCH_PARAMETERS: dict[str, Any] = {
    "time_limit": [Interval(Real, 0, None, closed="neither"), None],
    "effort": [Interval(Real, 0, None, closed="neither")],
    "max_size": [Interval(Integral, 1, 200, closed="both"), None],
    "primitives": "no_validation",
    "functions": [list, tuple, None],
    "units": [Mapping, None],
    "constraints": [Constraints, None],
    "order_by": [str, int, None],
    "group_by": [str, int, None],
    "vectors": [Mapping, None],
    "lags": [Interval(Integral, 0, MOST_LAGS, closed="both"), None],
    "checkpoint": [str, PathLike, None],
    "warm_start": ["boolean"],
    "n_jobs": [Integral, None],
    "random_state": ["random_state"],
}


class Posing(StructuredTable):
    """What regressors and classifiers share in asking for a search."""

    method: str
    max_size: int | None
    primitives: Any
    functions: Sequence[str] | None
    units: Mapping[str, Any] | None
    constraints: Constraints | None
    checkpoint: str | PathLike[str] | None
    random_state: Any
    rules_: Rules
    data_digest_: str
    runs_: int

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """A fit that fails leaves the model as it was."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _vocabulary(self) -> tuple[tuple[Primitive, ...], Sequence[Any]]:
        """The primitives and the readers. This compiles users' own, so it is off the clock."""
        self._validate_params()
        return resolve_primitives(self.primitives, self.functions)

    def _learn_inputs(
        self, X: Any, y: Any, sample_weight: Any, sigma: Any, readers: Sequence[Any]
    ) -> tuple[list[Column], Sample]:
        """The inputs that the method may use, and the rows to fit."""
        weights_for = partial(precisions, sample_weight, sigma)
        columns, sample = self._learn_table(X, y, weights_for, readers)
        if self.method == "linear":
            return [column for column in columns if not isinstance(column, Element)], sample
        if self.structure_ is None:
            self.schema_ = with_gaps(self.schema_)
            if gaps := self.schema_.columns[len(columns) :]:
                flags = self.schema_.encode(as_frame(X), gaps)[len(columns) :, sample.places]
                sample = replace(sample, columns=np.vstack([sample.columns, flags]))
            columns = self.schema_.columns
        return columns, sample

    def _plain_problem(
        self,
        columns: list[Column],
        sample: Sample,
        primitives: tuple[Primitive, ...],
        units: Mapping[str, Any] | None,
    ) -> Problem:
        """With the user's rules, under least squares."""
        self.rules_ = make_rules(
            self.schema_.columns,
            self.target_name_,
            max_size=self.max_size,
            primitives=primitives,
            units=units,
            constraints=self.constraints,
            structure=self.structure_,
        )
        self.data_digest_ = digest_of(columns, pooled(sample))
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        return Problem(columns, sample, self.rules_, seed=seed)

    def _every_column(self) -> list[Column]:
        return self.structure_.every_column if self.structure_ else self.schema_.columns

    def _candidates(self) -> list[Candidate]:
        """What a warm start carries on from."""
        raise NotImplementedError

    def _progress(self) -> dict[str, Any]:
        return content_of(self._candidates(), self.schema_.columns, self.data_digest_, self.runs_)

    def _checkpoint(
        self,
        primitives: tuple[Primitive, ...],
        progress: dict[str, Any] | None,
        former_digest: Callable[[], str] = str,
    ) -> Checkpoint:
        """The user's, with the `progress` of the last fit if this one starts warm."""
        own, inputs = self.schema_.columns, self._every_column()
        found = Checkpoint(
            self.checkpoint, self.data_digest_, former_digest, own, inputs, primitives
        )
        if progress:
            found.resume(progress, "The last fit")
        return found


class RegressionPosing(Posing):
    """Adds what is known of the noise, and the user's own formulas."""

    guesses: str | Sequence[str] | None
    template: str | None
    loss: str | Loss
    robust_errors: bool
    template_: Template | None

    def _pose(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        sigma: Any,
        primitives: tuple[Primitive, ...],
        readers: Sequence[Any],
    ) -> Problem:
        columns, sample = self._learn_inputs(X, y, sample_weight, sigma, readers)
        problem = self._plain_problem(columns, sample, primitives, self.units)
        texts = [self.guesses] if isinstance(self.guesses, str) else self.guesses or []
        if self.method == "linear" and (texts or self.constraints):
            raise ValueError('guesses and constraints guide a search; method="linear" makes none.')
        sample, copies = (sample, None) if is_covariance(sigma) else without_copies(sample)
        # With earlier values of the target among its inputs, a formula has the memory itself.
        is_series = self.order_by is not None and not self.target_lags
        noise = noise_of(self.loss, sigma, sample, is_series)
        plain = [column for column in columns if not isinstance(column, Element)]
        reading = plain, problem.rules, self.schema_.by_header
        guesses = read_guesses(texts, *reading)
        self.template_ = None
        if self.template is not None:
            check_options(self)
            self.template_ = read_template(self.template, *reading)
        return replace(
            problem,
            sample=sample,
            noise=noise,
            copies=copies,
            guesses=guesses,
            robust_errors=self.robust_errors,
            groups=self.structure_.groups if self.structure_ else None,
            template=self.template_,
        )

    def _version_1_digest(
        self, X: Any, y: Any, sample_weight: Any, sigma: Any, readers: Sequence[Any]
    ) -> str:
        """What a file of that version calls this table."""
        table = with_lower_medians(X, without_gaps(self.schema_))
        with warnings.catch_warnings(action="ignore"):  # the fit has given them
            columns, sample = copy.copy(self)._learn_inputs(table, y, sample_weight, sigma, readers)
        if self.structure_ and self.structure_.groups:  # which that version did not read
            sample.columns[self.structure_.groups.index] = 0
        weights = precisions(sample_weight, sigma, len(table))[sample.places]
        return digest_of(columns, pooled(sample, weights))
