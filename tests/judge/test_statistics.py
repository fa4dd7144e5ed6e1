import itertools
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asrsnap.judge.statistics import Passage, chance_of_rise, interval


@settings(max_examples=60)
@given(st.lists(st.integers(-5, 5), max_size=7))
def test_the_paired_test_is_exact(differences):
    sums = [sum(signed) for signed in itertools.product(*((one, -one) for one in differences))]
    assert chance_of_rise(differences) == pytest.approx(sum(total >= sum(differences) for total in sums) / len(sums))


def test_the_normal_curve_takes_over_smoothly():
    assert chance_of_rise([1] * 112 + [-1] * 90) == pytest.approx(chance_of_rise([1] * 111 + [-1] * 89), abs=0.01)
    resampled, normal = (
        interval(Counter({Passage(errors=0, tokens=20): count, Passage(errors=1, tokens=20): 100}))
        for count in (1900, 1901)
    )
    assert resampled == pytest.approx(normal, abs=0.0001)
