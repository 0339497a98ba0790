"""What a model must do away from the rows."""

import numpy as np
import pytest

from polyfunc import SymbolicRegressor
from polyfunc.fitting.sample import Sample
from polyfunc.language.parser import canonical_form, parse
from polyfunc.language.program import Column
from polyfunc.model.losses import noise_prior
from polyfunc.selection.projection import ProjectionRows


@pytest.mark.parametrize(("shift", "is_defined"), [(0.1, True), (-0.1, False)])
def test_a_model_must_be_defined_where_no_row_is_but_every_column_is_in_range(shift, is_defined):
    rng = np.random.default_rng(0)
    columns = [Column(place, name, positive=True) for place, name in enumerate("abcd")]
    values = rng.uniform(0, 1, (4, 300))
    sample = Sample(values, rng.normal(np.sqrt(values.sum(axis=0)), 0.2), np.ones(300))
    rows = ProjectionRows(columns, columns, sample, noise_prior("auto", sample), 0.0, rng)

    root = canonical_form(parse(f"sqrt(a + b + c + d + {shift})", columns, {}))
    assert values.sum(axis=0).min() > 0.3
    assert rows.probes.admit(root) == is_defined


@pytest.mark.parametrize(("rows", "width"), [(100, 20), (1000, 5)])
def test_noise_gets_a_constant_whatever_its_level(rows, width):
    def is_constant(seed):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(rows, width)), rng.normal([0, 10, 1e6][seed % 3], 1, rows)
        return np.ptp(SymbolicRegressor(effort=0.02).fit(X, y).predict(X)) == 0

    assert sum(map(is_constant, range(40))) >= 0.95 * 40
