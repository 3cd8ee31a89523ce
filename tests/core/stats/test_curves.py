import numpy as np
import pytest
from scipy import stats

from backend.core.stats import curves


@pytest.mark.parametrize("seeds", range(2, curves.MOST_SEEDS + 1))
def test_a_points_interval_is_scipys(seeds):
    values = np.random.default_rng(seeds).random(seeds).tolist()
    (point,) = curves.curve([(2.0, None), *((1.0, value) for value in values)])
    wanted = stats.ttest_1samp(values, 0).confidence_interval()
    assert (point.mean - point.reach, point.mean + point.reach) == pytest.approx(wanted, abs=1e-6)
