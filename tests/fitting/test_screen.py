from itertools import combinations

import numpy as np
import pytest

from polyfunc.fitting.screen import Bank, Screen, orthonormal_basis
from polyfunc.fitting.subsets import Subsets
from polyfunc.language import standard
from polyfunc.language.canonical import call, divide, multiply, power
from polyfunc.language.program import MINUS_ONE, TWO
from tests.programs import X, Y, Z, reference


def least_loss(columns, target):
    columns = np.array(columns).T
    return np.sum((target - columns @ np.linalg.lstsq(columns, target)[0]) ** 2)


def test_scores_are_the_gains_of_explicit_least_squares(rows, rng):
    candidates = [Y, power(Z, TWO), multiply(X, Y), call(standard.sin, Z), divide(Z, X)]
    present, sites = np.array([np.ones(40), rows[0]]), rng.uniform(0.5, 2, (2, 40))
    target = rows[0] * rows[1] + rng.normal(size=40)
    bank = Bank.of(candidates, rows)
    leads = Screen(bank, bank, bank, 0.0).leads(
        sites, orthonormal_basis(present), target, keep=len(candidates), climbs=0
    )
    assert len(leads) == len(sites) * len(candidates)
    for lead in leads:
        column = sites[lead.site] * reference(lead.program, rows)
        gain = np.log(least_loss(present, target) / least_loss([*present, column], target))
        assert lead.score * (25 + lead.program.cost) == pytest.approx(gain, rel=5e-3, abs=1e-5)


def test_climbing_reaches_a_product_that_the_bank_lacks(rows):
    bank = Bank.of([X, Y, Z, power(Y, MINUS_ONE)], rows)
    law = divide(multiply(X, Z), Y)
    screen = Screen(bank, bank, bank, 0.0)
    leads = screen.leads(np.ones((1, 40)), np.empty((0, 40)), reference(law, rows), keep=3)
    assert leads[0].program == law


def test_a_bank_leaves_out_undefined_programs(rows):
    with np.errstate(invalid="ignore"):
        assert Bank.of([call(standard.log, Z), X], rows).programs == [X]


def test_a_basis_leaves_out_redundant_directions(rng):
    a, b = rng.normal(size=(2, 30))
    basis = orthonormal_basis(np.array([1e20 * a, 1e-20 * b, a - b, 0 * a]))
    np.testing.assert_allclose(basis @ basis.T, np.eye(2), atol=1e-12)
    np.testing.assert_allclose((basis @ b) @ basis, b, atol=1e-12)


def test_a_wide_beam_finds_the_best_subset_of_each_size(rng):
    columns, target = rng.normal(size=(7, 30)) + 2, rng.normal(size=30)
    found = Subsets(columns, target, np.zeros(7)).beam(most=3, width=64)
    assert len(found) == 3
    for size, subset in enumerate(found, 1):
        subsets = map(list, combinations(range(7), size))
        assert subset == min(subsets, key=lambda chosen: least_loss(columns[chosen], target))
