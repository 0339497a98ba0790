import math
from itertools import islice

import numpy as np
import pytest

from polyfunc.estimators.constraints import make_rules
from polyfunc.fitting.evaluation import evaluate, evaluate_all
from polyfunc.fitting.sample import Sample
from polyfunc.language.program import Column
from polyfunc.search.buckingham import dimensionless_reductions

DRAG = {"rho": "kg/m**3", "v": "m/s", "size": "m", "mu": "Pa*s", "c": "m/s", "y": "N"}
# What each of those is multiplied by when the metre, kilogram and second become 1/2, 1/3 and 1/5.
RESCALING = np.array([3 / 8, 2 / 5, 2, 3 / 10, 2 / 5, 6 / 25])


def reductions(units, rows, rng):
    columns = [
        Column(k, name, positive=rows[k].min() > 0) for k, name in enumerate(list(units)[:-1])
    ]
    ones = np.ones(rows.shape[1])
    rules = make_rules(columns, "y", units=units)
    return list(islice(dimensionless_reductions(columns, Sample(rows, ones, ones), rules, rng), 8))


def test_groups_are_complete_and_independent_of_the_base_units(rng):
    rows = rng.uniform(1, 2, (5, 20))
    rescaled = rows * RESCALING[:-1, None]
    found = reductions(DRAG, rows, rng)
    assert len(set(found)) > 2
    for reduction in found:
        groups = evaluate_all(reduction.variables, rows)
        assert len(groups) == np.linalg.matrix_rank(np.log(groups)) == 2
        np.testing.assert_allclose(evaluate_all(reduction.variables, rescaled), groups)
        ratio = evaluate(reduction.scale, rescaled) / evaluate(reduction.scale, rows)
        np.testing.assert_allclose(ratio, RESCALING[-1])


def test_angles_become_radians(rng):
    rows = np.array([[1.0, 2.0], [90.0, 180.0]])
    (angle,) = reductions({"r": "m", "angle": "deg", "y": "m"}, rows, rng)[0].variables
    assert evaluate(angle, rows) == pytest.approx([math.pi / 2, math.pi])


def test_nothing_is_divided_by_a_column_with_a_zero(rng):
    rows = np.array([[0.0, 1.0, 2.0], [1.0, 2.0, 3.0]])
    found = reductions({"x": "m", "width": "m", "y": "m"}, rows, rng)
    assert {reduction.scale.name for reduction in found} == {"width"}
    assert all(np.isfinite(evaluate_all(r.variables, rows)).all() for r in found)


def test_there_are_none_if_the_target_is_out_of_reach(rng):
    assert not reductions({"t": "s", "y": "m"}, rng.uniform(1, 2, (1, 5)), rng)
