"""Comparing two versions of a series."""

import numpy as np
import pandas as pd
import pytest
from support import planted_prices

from regimecast.data import TRANSFORMS
from regimecast.data.comparing import Overlap, StepComparison

PRICES = planted_prices()[:100].round(2)


def test_an_overlap_holds_the_common_dates_alone():
    overlap = Overlap.of(PRICES[:60], 1.05 * PRICES[50:])
    assert overlap.dates.equals(PRICES.index[50:60])
    assert overlap.agrees(rtol=0.1).all()
    assert not overlap.agrees(rtol=0.01).any()


@pytest.mark.filterwarnings("error")
def test_dates_and_step_numbers_have_no_overlap():
    undated = PRICES.set_axis(pd.RangeIndex(len(PRICES), name="step"))
    for old, new in ((PRICES, undated), (undated, PRICES)):
        assert not Overlap.of(old[-1:], new).agrees(rtol=0.1).any()


def test_a_rescaling_is_no_correction_of_prices():
    rescaled = (0.987 * PRICES).round(2)
    rescaled.iloc[40] *= 2
    overlap = Overlap.of(PRICES, rescaled)
    corrections = overlap.corrections(may_be_rescaled=True)
    assert corrections.to_dict() == pytest.approx({PRICES.index[40]: 1}, abs=1e-3)
    assert len(overlap.corrections(may_be_rescaled=False)) == len(PRICES)


@pytest.mark.parametrize(("transform", "rows"), [("log", [40]), ("log-return", [40, 41])])
def test_a_corrected_value_changes_the_steps_that_use_it(transform, rows):
    corrected = PRICES.mask(np.arange(len(PRICES)) == 40, 1.1 * PRICES)
    steps = StepComparison.of(PRICES, corrected, TRANSFORMS[transform], tolerance=1e-4)
    assert steps.differing_dates.equals(PRICES.index[rows])
