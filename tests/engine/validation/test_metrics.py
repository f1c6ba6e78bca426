import numpy as np
import pytest
from scipy.stats import ttest_rel
from sklearn import metrics as oracle

from app.engine.validation.metrics import classification_metrics, paired_p_value, regression_metrics


def test_regression_metrics_match_scikit_learn():
    actual, predicted = np.random.default_rng(0).normal(5, 2, (2, 50))
    found = regression_metrics(actual, predicted, np.arange(50))

    assert found["rmse"].value == pytest.approx(oracle.root_mean_squared_error(actual, predicted))
    assert found["mae"].value == pytest.approx(oracle.mean_absolute_error(actual, predicted))
    assert found["r2"].value == pytest.approx(oracle.r2_score(actual, predicted))


@pytest.mark.parametrize("k", [2, 4])
def test_classification_metrics_match_scikit_learn(k):
    rng = np.random.default_rng(0)
    labels, votes = rng.integers(k, size=80), rng.integers(1, 5, (80, k))
    p = votes / votes.sum(axis=1, keepdims=True)
    answers, scores, average = p.argmax(1), *((p[:, 1], "binary") if k == 2 else (p, "macro"))
    found = classification_metrics(
        np.eye(k)[labels], p, answers, 1 if k == 2 else None, np.arange(80)
    )

    assert {name: each.value for name, each in found.items()} == pytest.approx(
        {
            "log_loss": oracle.log_loss(labels, p),
            "accuracy": oracle.accuracy_score(labels, answers),
            "auc": oracle.roc_auc_score(labels, scores, multi_class="ovr"),
            "brier": oracle.brier_score_loss(labels, scores),
            "precision": oracle.precision_score(labels, answers, average=average),
            "recall": oracle.recall_score(labels, answers, average=average),
        }
    )


def test_confidence_intervals_hold_the_truth_when_each_student_repeats():
    rng, units = np.random.default_rng(0), np.repeat(np.arange(60), 5)
    held = []
    for _ in range(100):
        actual = rng.normal(size=300)
        low, high = regression_metrics(actual, actual + rng.normal(size=60)[units], units)[
            "rmse"
        ].bounds
        held.append(low <= 1 <= high)

    assert np.mean(held) >= 0.88


def test_the_paired_test_matches_scipy_and_counts_a_student_once():
    own, rival = np.random.default_rng(0).exponential(size=(2, 30))
    expected = pytest.approx(ttest_rel(own, rival, alternative="less").pvalue)

    assert paired_p_value(own, rival, np.arange(30)) == expected
    assert paired_p_value(own.repeat(4), rival.repeat(4), np.arange(30).repeat(4)) == expected


def test_a_perfect_ranking_of_few_rows_leaves_doubt():
    labels = (np.arange(30) >= 20).astype(int)
    scores = np.linspace(0.01, 0.99, 30)

    auc = classification_metrics(
        np.eye(2)[labels], np.column_stack([1 - scores, scores]), labels, 1, np.arange(30)
    )["auc"]

    # 200 pairs count as 25, and Wilson's lower bound for 25 of 25 is 25 / (25 + 1.96²).
    assert (auc.value, *auc.bounds) == pytest.approx((1, 0.8668, 1), abs=1e-4)
