import numpy as np
from numpy.testing import assert_allclose

from app.engine.forecast.batch import Batch
from app.engine.forecast.trends import FILTERS, PERSISTENCE, filter_trend


def test_the_filters_match_conditioning_the_joint_normal_distribution():
    y, horizon = np.array([3.0, 4.1, 4.4, 6.0, 6.3, 7.9, 7.7]), 3
    past = len(y) - 1
    t = np.arange(past + horizon)
    sums = np.tri(len(t))
    means, variances, evidence = [], [], []
    for noise, swing, drift in FILTERS:
        # The covariance of y(t) - y(0).
        steps = np.eye(len(t)) + swing * PERSISTENCE ** np.abs(t[:, None] - t) + drift
        joint = sums @ steps @ sums.T + noise * (np.eye(len(t)) + 1)
        known, across, seen = joint[:past, :past], joint[past:, :past], y[1:] - y[0]
        squares = seen @ np.linalg.solve(known, seen)
        left = joint[past:, past:] - across @ np.linalg.solve(known, across.T)
        means.append(y[0] + across @ np.linalg.solve(known, seen))
        variances.append(np.diag(left) * squares / past)
        evidence.append(squares ** (-past / 2) / np.sqrt(np.linalg.det(known)))
    mean = np.average(means, axis=0, weights=evidence)
    variance = np.average(variances + (means - mean) ** 2, axis=0, weights=evidence)

    found = filter_trend(Batch.of([y]), horizon)

    assert_allclose(y[-1] + found.change[0], mean, rtol=1e-6)
    assert_allclose(found.deviation[0], np.sqrt(variance), rtol=1e-6)
