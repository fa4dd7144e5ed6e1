"""From laps to repeats."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asrsnap.bench.laps import best_laps, typical_laps


def test_a_busy_spell_spoils_no_repeat_of_a_model_timed_alone():
    seconds = [2.0] * 20 + [1.0] * 7 + [2.0] * 10
    laps = {
        "latency_median": seconds,
        "latency_p95": [1.5 * one for one in seconds],
        "throughput@4": [4 / one for one in seconds],
    }
    assert best_laps(laps, 7) == {"latency_median": [1.0] * 7, "latency_p95": [1.5] * 7, "throughput@4": [4.0] * 7}


def test_a_model_that_stalls_in_most_laps_is_not_saved_by_its_best():
    laps = {"latency_median": [1.0] * 21, "latency_p95": [1.0] * 7 + [5.0] * 14}
    assert best_laps(laps, 7)["latency_p95"] == [5.0] * 7


def test_in_turns_a_lucky_spell_favours_neither_model():
    lucky = {"latency_median": [1.0] * 7 + [2.0] * 14}
    unlucky = {"latency_median": [2.0] * 21}
    assert typical_laps(lucky, 7) == typical_laps(unlucky, 7) == {"latency_median": [2.0] * 7}


@pytest.mark.parametrize("repeats_of", [best_laps, typical_laps])
@given(st.lists(st.floats(1e-6, 1e3), min_size=1, max_size=7))
def test_with_no_more_laps_than_repeats_each_stays_as_it_is(repeats_of, values):
    laps = {"latency_median": values, "latency_p95": values[::-1], "host_memory": values[:3]}
    assert repeats_of(laps, 7) == {name: pytest.approx(kept) for name, kept in laps.items()}
