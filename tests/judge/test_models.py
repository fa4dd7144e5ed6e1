import random
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asrsnap.gate.update import everything, plan_update
from asrsnap.judge.results import WHOLE, Kind
from asrsnap.judge.sides import Output
from asrsnap.records.clip import Clip
from judging import EACH, LONG, misspell, recognition, scattered, state_of, suite


def with_snapshot(state, **changes):
    """The result for clip "0", with its snapshot edited."""
    snapshots = state.stored.snapshots | {"0": replace(state.stored.snapshots["0"], **changes)}
    return state.judge(replace(state.stored, snapshots=snapshots)).clips["0"]


@pytest.mark.parametrize(
    ("edit", "why"),
    [
        ({"reference": EACH}, "the reference was edited"),
        ({"language": "fr"}, "the language was edited"),
        ({"normalized": "something else"}, "the stored score no longer follows from the raw text"),
    ],
)
def test_rescored(edit, why):
    clip = with_snapshot(state_of(suite(count=1, changed=0)), **edit)
    assert clip.kind == Kind.RESCORED
    assert clip.findings[0].title == why
    assert not clip.drifted


def test_other_audio_is_another_question():
    state = state_of(suite(count=1, changed=1))
    state = replace(state, new_side=replace(state.new_side, outputs={"0": Output((recognition(EACH),), audio="bbbb")}))
    clip = with_snapshot(state, audio="aa", reference=EACH)
    assert clip.kind == Kind.AUDIO
    assert not clip.is_paired
    assert clip.rescored
    assert len(clip.findings) == 1


def test_new_removed_unreadable_and_a_lost_record():
    state = state_of(suite(count=3, changed=0))
    snapshots = {"0": state.stored.snapshots["0"], "gone": state.stored.snapshots["1"]}
    stored = replace(state.stored, snapshots=snapshots, unreadable={"2": "a conflict", "lost": "?"}, provenance=None)
    result = state.judge(stored)
    assert result.kinds == {Kind.SAME: 1, Kind.NEW: 1, Kind.REMOVED: 2, Kind.UNREADABLE: 1}
    assert [finding.rule for finding in result.sets[WHOLE].findings] == ["record"]


def test_clips_that_could_not_be_judged_block_their_sets():
    state = state_of(suite(count=3, changed=0))
    new_side = replace(state.new_side, outputs={"0": state.new_side.outputs["0"]}, problems={"1": "slow", "2": "lost"})
    result = replace(state, new_side=new_side).result
    assert result.problems == {"slow": ["1"], "lost": ["2"]}
    assert result.verdict == "fail"
    assert result.sets[WHOLE].problem == "2 clips of it could not be judged."


def test_a_transcript_over_the_size_limit_is_a_problem_of_its_clip():
    assert "over the limit" in state_of([(Clip("a"), "yes", "no " * 400_000)]).result.clips["a"].problem


def test_the_worst_clip_comes_first():
    news = {"article": LONG.replace("the pier", "a pier"), "rare": LONG.replace("sailor", "sealer")}
    rows = [(Clip(name, text=LONG, language="en"), LONG, new) for name, new in news.items()]
    result = state_of([*rows, (Clip("fails", text="yes"), "yes", "yeah")]).result
    assert [clip.id for clip in result.notable] == ["fails", "rare", "article"]
    assert result.clips["article"].change.swaps == (("the", "a"),)


def test_a_pass_says_what_it_cannot_tell():
    def cautions(count, changed):
        return " ".join(state_of(scattered(count, wrong=2, change=misspell(places=[3], clips=changed))).result.cautions)

    assert cautions(count=100, changed=0) == ""
    assert cautions(count=100, changed=1) == ""
    assert cautions(count=100, changed=8).startswith("The error rate rose by 0.4 points. That is within tolerance")
    assert cautions(count=10, changed=1).startswith("The suite is too small to tell")
    assert "more clips like these would tell" in cautions(count=10, changed=1)
    assert cautions(count=1, changed=1).startswith("One clip is too few")


def test_as_many_more_clips_as_a_caution_asks_for_do_tell():
    def caution(count):
        return " ".join(
            state_of(scattered(count, wrong=2, change=misspell(places=[3], clips=count // 20))).result.cautions
        )

    more = int(re.search(r"About (\d+) more clips", caution(count=20))[1])
    assert "too small" not in caution(20 + more + -more % 20)


def test_a_close_verdict_suggests_the_noise_floor():
    def suggests(rows):
        return any("asrsnap stability main --record" in caution for caution in state_of(rows).result.cautions)

    assert suggests(scattered(count=100, wrong=1, change=misspell(places=[1], clips=50)))
    assert suggests(
        [*scattered(count=60, wrong=1, change=misspell(places=[1], clips=3)), (Clip("a", text="yes"), "yes", "yeah")]
    )
    assert not suggests(scattered(count=100, wrong=1, change=misspell(places=[1], clips=5)))


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.sampled_from(["default", "no-worse"]))
def test_an_update_ends_green_and_a_second_changes_nothing(seed, preset):
    chance = random.Random(seed)

    def noisy(rate):
        others = ["not", "nine", "hull", ""]
        return " ".join(word if chance.random() > rate else chance.choice(others) for word in LONG.split())

    old_rate, new_rate = chance.choice([0, 0.05, 0.2]), chance.choice([0, 0.05, 0.2])
    runs = chance.choice([1, 1, 2])
    clips = [Clip(f"c{n}", text=LONG, keywords=("rope",), labels={"speaker": chance.choice("ab")}) for n in range(12)]
    state = state_of([(clip, noisy(old_rate), [noisy(new_rate) for _ in range(runs)]) for clip in clips], preset=preset)
    again = replace(state, stored=plan_update(state, everything(state)).after)
    assert again.result.passed
    assert plan_update(again, everything(again)).after == again.stored
