from itertools import combinations

import numpy as np
import pytest

from polyfunc.fitting.subsets import Subsets


@pytest.mark.parametrize("seed", range(5))
def test_a_wide_beam_finds_what_trying_every_subset_does(seed):
    rng = np.random.default_rng(seed)
    columns = rng.normal(size=(9, 30)) + 2 * rng.normal(size=30)
    target, penalties = rng.normal(size=30), rng.uniform(0, 0.1, 9)

    def score(chosen):
        (loss,) = np.linalg.lstsq(columns[list(chosen)].T, target)[1]
        return np.log(loss) + penalties[list(chosen)].sum()

    expected = [list(min(combinations(range(9), size), key=score)) for size in range(1, 5)]
    assert Subsets(columns, target, penalties).beam(4, 130) == expected


def test_a_beam_stops_when_no_column_is_new(rng):
    columns = rng.normal(size=(5, 2)) @ rng.normal(size=(2, 30))
    found = Subsets(columns, rng.normal(size=30), np.zeros(5)).beam(4, 8)
    assert [len(subset) for subset in found] == [1, 2]


def test_single_changes_agree_with_least_squares(rng):
    columns, target, penalties = rng.normal(size=(9, 30)), rng.normal(size=30), rng.random(9) / 20

    def score(chosen):
        squares = np.linalg.lstsq(columns[chosen].T, target)[1][0]
        return np.log(squares / (target @ target)) + penalties[chosen].sum()

    subsets = Subsets(columns[:4], target, penalties[:4])
    subsets.update(columns, penalties)
    start = [0, 1, 2]
    for chosen in (subsets.exchange(start), subsets.grow(start), subsets.shrink(start)):
        others = [column for column in range(9) if column not in chosen]
        swaps = [[new if c == old else c for c in chosen] for old in chosen for new in others]
        assert subsets.score(chosen) == pytest.approx(score(chosen))
        assert score(chosen) < min(map(score, swaps)) + 1e-3
