import numpy as np
import pytest
from sklearn.linear_model import BayesianRidge

from polyfunc.selection.ridge import Ridge


@pytest.mark.parametrize("effect", [0.1, 0.3, 0.8])
def test_the_gain_is_that_of_a_bayesian_ridge(effect, rng):
    X = rng.normal(size=(300, 8))
    y = X @ rng.choice([-effect, effect], 8) + rng.normal(size=300)
    y -= y.mean()
    expected = np.sum(BayesianRidge().fit(X, y).predict(X) ** 2)
    assert Ridge(X.T, np.ones(300)).gain(y) == pytest.approx(expected, rel=0.2)


def test_noise_offers_next_to_nothing(rng):
    ridge = Ridge(rng.normal(size=(8, 300)), np.ones(300))
    assert np.median([ridge.gain(rng.normal(size=300)) for _ in range(50)]) < 0.1
