from dataclasses import replace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from polyfunc.classify.logistic import Logit


@pytest.fixture
def table(rng):
    values = rng.normal(size=(3, 2000))
    odds = np.array([0 * values[0], values[0] + 0.15 * values[2], 0.5 - values[1]])
    labels = (odds + rng.gumbel(size=odds.shape)).argmax(axis=0)
    return values, labels, Logit.constant(np.eye(3)[:, labels], rng.uniform(0.5, 1.5, 2000))


def test_it_agrees_with_scikit_learn(table):
    values, labels, constant = table
    fit = replace(constant, ridge=2.0).with_terms(
        [0] * 3 + [1] * 3 + [2] * 3, np.tile(values, (3, 1))
    )
    reference = LogisticRegression(C=0.5, tol=1e-9).fit(values.T, labels, constant.weights)
    expected = softmax(reference.decision_function(values.T), axis=1)
    np.testing.assert_allclose(fit.probabilities.T, expected, atol=2e-3)


def test_score_and_wald_tests_foretell_the_change_in_loss(table):
    values, _, constant = table
    smaller = constant.with_terms([1, 2], values[:2])
    larger = smaller.with_terms([1], values[2])
    change = smaller.loss - larger.loss
    assert smaller.gains(1, values, values**2)[2] == pytest.approx(change, rel=0.05)
    assert larger.worths()[2] == pytest.approx(change, rel=0.05)
    assert larger.without_term(2).loss == pytest.approx(smaller.loss, abs=0.01)
