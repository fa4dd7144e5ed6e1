"""The rule that says whether a model got slower."""

import itertools
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asrsnap.bench.rule import judge_figures, machine_drift, rank_sum
from asrsnap.errors import AsrsnapError
from asrsnap.records.bench import BenchResult

# Seconds for each repeat of a fixed sum, in separate runs of `asrsnap bench`; `slower` did 30% more work.
RECORDED = json.loads((Path(__file__).parents[1] / "cases/timings.json").read_text("utf-8"))
STEADY = [1 + n / 1000 for n in range(12)]
JUMPY = [0.7, 1.4] * 6


def failures(now, baseline, figure="latency_median", **how):
    return [
        one.failure
        for one in judge_figures({figure: now}, {figure: baseline}, **{"allowed": 0.1, "limits": {}, "drift": 1} | how)
        if one.failure
    ]


def test_the_decision_on_recorded_timings():
    assert not any(failures(*two) for two in itertools.permutations(RECORDED["usual"], 2))
    assert all(failures(*two) for two in itertools.product(RECORDED["slower"], RECORDED["usual"]))
    assert not any(failures(*two) for two in itertools.product(RECORDED["usual"], RECORDED["slower"]))


def test_worse_must_be_both_large_and_not_noise():
    assert not failures([1.05 * one for one in STEADY], STEADY)
    assert not failures([0.7, 0.8, 0.9, 0.95, 1.1, 1.2, 1.2, 1.3, 1.4, 1.5, 1.6, 0.6], STEADY)
    assert failures([one / 1.3 for one in STEADY], STEADY, "throughput@4") == ["over the 10% allowed"]
    assert failures([1300, 1310, 1290], [1000, 1010, 990], "host_memory")
    assert not failures([0.3, 0.31, 0.32], [0.2, 0.21, 0.22], "load_time")


def test_taking_turns_sees_through_a_machine_that_drifts():
    drifting = [1.5**n for n in range(12)]
    assert not failures([1.3 * one for one in drifting], drifting)
    assert failures([1.3 * one for one in drifting], drifting, drift=None)


def verdict(now, old, *, drift, figure="latency_median"):
    figures = judge_figures({figure: now}, {figure: old}, allowed=0.1, limits={}, drift=drift)
    return BenchResult("main", "desk", "old", figures, errors={}).verdict


def times(factor, repeats=STEADY):
    return [factor * one for one in repeats]


@pytest.mark.parametrize(
    ("model", "machine", "expected"),
    [
        (1.0, 1.0, "pass"),
        (1.3, 1.0, "fail"),
        (1.0, 1.3, "unproven"),
        (1.3, 1 / 1.3, "unproven"),
        (3.0, 1.3, "fail"),
        (0.3, 1.3, "pass"),
    ],
)
def test_steady_laps_are_judged_by_how_far_the_machine_has_moved(model, machine, expected):
    drift = machine_drift(times(machine), STEADY)
    assert verdict(times(model * machine), STEADY, drift=drift) == expected
    assert verdict(times(1 / model / machine), STEADY, drift=drift, figure="throughput") == expected


def test_a_machine_that_was_unsteady_on_either_day_proves_nothing():
    assert verdict(STEADY, STEADY, drift=machine_drift(JUMPY, STEADY)) == "unproven"
    assert verdict(STEADY, STEADY, drift=machine_drift(STEADY, JUMPY)) == "unproven"


def test_a_baseline_with_no_yardstick_shows_only_a_gross_change():
    drift = machine_drift(STEADY, [])
    assert [verdict(times(model), STEADY, drift=drift) for model in (1, 1.3, 3)] == ["unproven", "unproven", "fail"]


def test_memory_is_judged_on_any_machine():
    assert verdict([1300, 1310, 1290], [1000, 1010, 990], drift=2, figure="host_memory") == "fail"
    assert verdict([1000, 1010, 990], [1000, 1010, 990], drift=2, figure="host_memory") == "pass"


def test_in_turns_noise_that_could_hide_a_slower_model_is_no_pass():
    assert verdict(JUMPY, JUMPY, drift=None) == "pass"
    assert verdict(JUMPY, JUMPY[::-1], drift=None) == "unproven"


@given(st.floats(0.5, 2), st.lists(st.floats(0.9, 1.1), min_size=12, max_size=12), st.floats(0.5, 1.5))
def test_no_change_of_the_machine_gives_a_wrong_verdict(machine, noise, sensitivity):
    """A model may feel the machine less than the yardstick does, or more."""
    speeds = times(machine, noise)
    drift = machine_drift(speeds, STEADY)
    unchanged = [speed**sensitivity for speed in speeds]
    assert verdict(unchanged, STEADY, drift=drift) != "fail"
    assert verdict(times(1.3, unchanged), STEADY, drift=drift) != "pass"


def test_limits():
    assert failures([2.0] * 7, [2.0] * 7, limits={"latency_median": 1.5}) == ["past its limit of 1.5"]
    with pytest.raises(AsrsnapError, match='Did you mean "latency_median"'):
        failures([2.0], [2.0], limits={"latency_mean": 1.5})


@settings(max_examples=50)
@given(st.permutations(range(1, 9)))
def test_the_rank_test_is_exact(order):
    def losses(now):
        return sum(one < other for one in now for other in set(order) - set(now))

    splits = list(itertools.combinations(order, 4))
    as_high = sum(losses(split) <= losses(order[:4]) for split in splits)
    assert rank_sum(order[:4], order[4:]) == pytest.approx(as_high / len(splits))
