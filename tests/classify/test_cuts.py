import numpy as np

from polyfunc.classify.cuts import best_cut


def test_no_threshold_saves_more(rng):
    for _ in range(100):
        scores, savings = rng.integers(0, 12, 25) / 7, rng.normal(size=25)
        best = max(savings[scores > cut].sum() for cut in [-1, *scores])
        cut = best_cut(scores, savings, rng.normal())
        assert np.isclose(savings[scores > cut].sum(), best)
        assert cut not in scores


def test_of_equal_thresholds_it_takes_the_preferred():
    scores, savings = np.arange(4.0), np.array([-1.0, 1, -1, 1])
    assert [best_cut(scores, savings, near) for near in (0.0, 3.0)] == [0.5, 2.5]


def test_it_never_cuts_between_scores_that_differ_by_rounding():
    scores = np.array([0.0, 0.3, 0.1 + 0.2, 1.0])
    assert abs(best_cut(scores, np.array([-1.0, -1, 1, 1]), 0.3) - 0.3) > 0.01
