import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from app.engine.estimators.distances import distance_blocks, lift_centres, nearest_centres


def test_blocks_add_up_to_scipys_distances():
    rng = np.random.default_rng(0)
    rows, centres = rng.normal(size=(301, 5)), rng.normal(size=(700, 5))
    expected = cdist(rows, centres, "sqeuclidean")
    blocks = [block for _, block in distance_blocks(rows, lift_centres(centres))]

    assert len(blocks) > 1
    assert_allclose(np.vstack(blocks), expected, atol=1e-12)
    assert_array_equal(nearest_centres(rows, centres), expected.argmin(axis=1))
