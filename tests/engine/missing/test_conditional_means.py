import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from app.engine.missing.conditional_means import ConditionalMeanImputer


@pytest.mark.parametrize("lost", [[0], [1, 3], [0, 1, 2]])
def test_stand_ins_and_their_doubts_are_those_of_least_squares(lost):
    rng = np.random.default_rng(0)
    values = (rng.normal(0, 1, (5000, 1)) + rng.normal(0, 0.7, (5000, 4))) * [1, 10, 100, 5] + 50
    known = np.delete(values, lost, axis=1)
    expected = LinearRegression().fit(known, values[:, lost]).predict(known)
    rows = values.copy()
    rows[1:, lost] = np.nan
    filled, doubts = ConditionalMeanImputer.fit(values, np.ones(4, dtype=bool)).fill(rows)
    spread = values[:, lost].std(axis=0)

    assert (np.abs(filled[:, lost] - expected)[1:] / spread).max() < 0.05
    assert doubts[1, lost] == pytest.approx((values[:, lost] - expected).std(0) / spread, abs=0.02)
    assert (filled[0] == values[0]).all()
    assert not doubts[0].any()


def test_blanks_that_the_model_has_learned_from_and_unordered_levels_stay_blank():
    values = np.random.default_rng(0).normal(size=(50, 3))
    values[:5, 0] = np.nan
    imputer = ConditionalMeanImputer.fit(values, np.array([True, False, True]))
    filled, doubts = imputer.fill(np.full((1, 3), np.nan))

    assert np.isnan(filled[0]).tolist() == [True, True, False]
    assert doubts[0] == pytest.approx(1)
