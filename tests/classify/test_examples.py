import numpy as np

from polyfunc.classify.examples import Examples


def numbered(labels):
    rows = len(labels)
    return Examples(np.arange(float(rows))[None], labels, np.ones(rows), 1 - np.eye(2))


def test_a_subsample_keeps_a_rare_class_and_the_share_of_each():
    some = numbered((np.arange(50_000) < 30) * 1).at_most(1000)
    assert len(some) < 1100
    assert some.labels.sum() == 30
    np.testing.assert_allclose(np.bincount(some.labels, some.counts), [49_970, 30])


def test_folds_hold_out_each_row_once_and_never_train_on_it():
    folds = numbered(np.arange(103) % 2).folds(seed=1)
    assert sorted(np.concatenate([held.columns[0] for _, held in folds])) == list(range(103))
    for training, held in folds:
        assert sorted([*training.columns[0], *held.columns[0]]) == list(range(103))
