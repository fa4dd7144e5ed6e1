"""The rule that says whether a model got slower."""

import itertools
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asrsnap.bench.verdict import judge_figures
from asrsnap.errors import AsrsnapError

# Seconds for each repeat of a fixed sum, in separate runs of `asrsnap bench`; `slower` did 30% more work.
RECORDED = json.loads((Path(__file__).parents[1] / "cases/timings.json").read_text("utf-8"))


def failures(now, baseline, figure="latency_median", **how):
    return [
        one.failure
        for one in judge_figures({figure: now}, {figure: baseline}, **{"allowed": 0.1, "limits": {}} | how)
        if one.failure
    ]


def test_the_decision_on_recorded_timings():
    assert not any(failures(*two) for two in itertools.permutations(RECORDED["usual"], 2))
    assert all(failures(*two) for two in itertools.product(RECORDED["slower"], RECORDED["usual"]))
    assert not any(failures(*two) for two in itertools.product(RECORDED["usual"], RECORDED["slower"]))


def test_worse_must_be_both_large_and_not_noise():
    steady = [1 + n / 1000 for n in range(12)]
    assert not failures([1.05 * one for one in steady], steady)
    assert not failures([0.7, 0.8, 0.9, 0.95, 1.1, 1.2, 1.2, 1.3, 1.4, 1.5, 1.6, 0.6], steady)
    assert failures([one / 1.3 for one in steady], steady, "throughput@4") == ["over the 10% allowed"]
    assert failures([1300, 1310, 1290], [1000, 1010, 990], "host_memory")
    assert not failures([0.3, 0.31, 0.32], [0.2, 0.21, 0.22], "load_time")


def test_taking_turns_sees_through_a_machine_that_drifts():
    drifting = [1.5**n for n in range(12)]
    assert not failures([1.3 * one for one in drifting], drifting)
    assert failures([1.3 * one for one in drifting], drifting, paired=True)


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
    (figure,) = judge_figures({"latency_median": order[:4]}, {"latency_median": order[4:]}, allowed=0.1, limits={})
    assert figure.p_value == pytest.approx(sum(losses(split) <= losses(order[:4]) for split in splits) / len(splits))
