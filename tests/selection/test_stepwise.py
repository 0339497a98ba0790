import numpy as np
import pandas as pd
import pytest

from polyfunc.data.schema import Schema
from polyfunc.fitting.evaluation import evaluate
from polyfunc.fitting.sample import Sample
from polyfunc.language.parser import canonical_form
from polyfunc.language.program import Parameter, columns_of
from polyfunc.selection.stepwise import stepwise


def path_of(table, y, weights=None):
    schema = Schema.infer(table)
    weights = np.ones(len(y)) if weights is None else weights
    sample = Sample(schema.encode(table), np.asarray(y), weights)
    return stepwise(schema.columns, sample, 0), sample


def names(program):
    return "".join(column.name for column in columns_of(program))


def normal_table(rng, rows=200, columns="abcdefgh"):
    return pd.DataFrame(rng.normal(size=(rows, len(columns))), columns=list(columns))


@pytest.mark.parametrize("rows", [200, 20_000])
def test_selects_the_real_terms_and_fits_them_by_weighted_least_squares(rng, rows):
    table, weights = normal_table(rng, rows), rng.uniform(0.5, 2, rows)
    y = 1 + 3 * table.c - table.f + rng.normal(size=rows) / weights
    path, sample = path_of(table, y, weights)
    assert [names(program) for program in path] == ["", "c", "cf"]
    design = np.c_[np.ones(rows), table.c, table.f]
    expected = design @ np.linalg.lstsq(design * weights[:, None], y * weights)[0]
    np.testing.assert_allclose(evaluate(path[-1], sample.columns), expected, atol=1e-10)
    assert canonical_form(path[-1]) == path[-1]


def test_categories_and_booleans_take_part(rng):
    table = pd.DataFrame({"k": rng.choice(list("pqrs"), 200), "b": rng.random(200) < 0.5})
    y = 2.0 * (table.k == "r") - table.b
    path, sample = path_of(table, y)
    assert len(path) == 3
    np.testing.assert_allclose(evaluate(path[-1], sample.columns), y, atol=1e-12)


def test_a_proxy_leaves_once_the_real_terms_are_in(rng):
    table = normal_table(rng, columns="ab")
    table["p"] = table.a + table.b + 0.5 * rng.normal(size=200)
    path, _ = path_of(table, table.a + table.b + 0.1 * rng.normal(size=200))
    assert (names(path[1]), names(path[-1])) == ("p", "ab")


@pytest.mark.parametrize("scale", [1e-90, 1e90])
def test_scales_offsets_copies_and_constant_columns_do_not_matter(rng, scale):
    table = normal_table(rng, columns="ab")
    y = (table.a + 0.1 * rng.normal(size=200)) * scale
    table = table.assign(a=(table.a + 1e6) / scale, c=7.0)
    path, sample = path_of(table.assign(d=table.a), y)
    assert names(path[-1]) in ("a", "d")
    assert sample.loss(evaluate(path[-1], sample.columns)) < 0.02


def test_noise_gets_a_term_about_one_time_in_twenty(rng):
    table = normal_table(rng, 40, "abcdefghijklmnopqrst")
    entered = [len(path_of(table, rng.standard_t(3, 40))[0]) > 1 for _ in range(200)]
    assert 0.01 <= np.mean(entered) <= 0.09


@pytest.mark.parametrize("rows", [1, 2, 30])
def test_a_constant_target_gets_the_constant(rng, rows):
    assert path_of(normal_table(rng, rows), np.full(rows, 2.0))[0] == [Parameter(2.0)]
