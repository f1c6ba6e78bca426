import numpy as np
import pytest
from numpy.testing import assert_array_equal

from app.engine.validation.splitting import (
    by_cohort,
    inner_folds,
    last_rows,
    stratified_group_k_fold,
)
from app.infra.errors import InvalidInputError


@pytest.mark.parametrize("seed", range(20))
def test_every_row_is_tested_once_and_no_group_straddles(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(20, 200)
    y = rng.normal(size=(n, 1)) if seed % 2 else np.eye(3)[rng.integers(3, size=n)]
    groups = rng.integers(rng.integers(3, n), size=n) * 7
    folds = stratified_group_k_fold(y, 5, groups, rng)

    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(n))
    for fold in [*folds, *inner_folds(folds[0], y, 3, rng)]:
        assert len(fold.test) > 0
        assert not set(groups[fold.train]) & set(groups[fold.test])


def test_each_class_is_spread_evenly():
    y = np.eye(3)[np.repeat([0, 1, 2], [83, 15, 2])]
    counts = np.array(
        [
            y[f.test].sum(axis=0)
            for f in stratified_group_k_fold(y, 5, None, np.random.default_rng(0))
        ]
    )

    assert np.ptp(counts, axis=0).max() <= 1
    assert_array_equal(counts.sum(axis=1), 20)


def test_each_fold_takes_one_of_every_five_neighbouring_values():
    rng = np.random.default_rng(0)
    y = rng.permutation(100)[:, None].astype(float)

    for fold in stratified_group_k_fold(y, 5, None, rng):
        assert sorted(y[fold.test, 0] // 5) == list(range(20))


def test_last_rows_are_not_learned_through_their_group():
    [fold] = last_rows(6, 2, np.array([0, 1, 2, 3, 1, 4]))

    assert (fold.train.tolist(), fold.test.tolist()) == ([0, 2, 3], [4, 5])


def test_cohorts_are_scored_from_earlier_ones_only():
    folds = by_cohort(np.array([2, 0, 1, 0, 2, 1]), None)

    assert [(f.train.tolist(), f.test.tolist()) for f in folds] == [
        ([1, 3], [2, 5]),
        ([1, 2, 3, 5], [0, 4]),
    ]


@pytest.mark.parametrize(
    ("split", "code"),
    [
        (lambda: last_rows(5, 9, None), "too_few_rows"),
        (lambda: by_cohort(np.zeros(5, int), None), "too_few_cohorts"),
        (lambda: by_cohort(np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])), "too_few_rows"),
        (
            lambda: stratified_group_k_fold(
                np.eye(2)[[0, 1, 0]], 5, np.zeros(3, int), np.random.default_rng(0)
            ),
            "too_few_rows",
        ),
    ],
)
def test_a_split_that_leaves_nothing_to_learn_from_is_refused(split, code):
    with pytest.raises(InvalidInputError) as refusal:
        split()

    assert refusal.value.code == code
