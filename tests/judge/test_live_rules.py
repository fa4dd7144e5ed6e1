"""The rules for a live model."""

from dataclasses import replace

import pytest

from asrsnap.gate.update import everything, plan_update
from asrsnap.judge.results import WHOLE
from asrsnap.records.clip import Clip
from asrsnap.records.transcript import EMPTY_LAST_EVENT, QWEN_PREFIX, Transcript
from judging import EACH, LONG, failed_sets, judged_clip, made_up_words, rules_broken, state_of, suite
from timelines import timeline_of


def live(text=LONG, late=lambda seconds: 0, flickers=0, **fields):
    """A transcript whose words are due 0.3 s apart. The first few are each preceded by one that is taken back."""
    words, updates = text.split(), []
    for number in range(1, len(words) + 1):
        seconds = 0.3 * number + late(0.3 * number)
        if number <= flickers:
            updates.append((seconds - 0.1, " ".join([*words[: number - 1], "um"])))
        updates.append((seconds, " ".join(words[:number])))
    return Transcript(text, live=replace(timeline_of(updates, duration=0.3 * len(words)), **fields))


def later(seconds, **fields):
    return live(late=lambda _: seconds, **fields)


def test_live():
    assert [finding.title for finding in judged_clip(LONG, live(), LONG).findings] == ["live timings are gone"]
    assert [finding.title for finding in judged_clip(LONG, LONG, live()).findings] == ["live timings are new"]
    assert not judged_clip(LONG, LONG, live(), preset="no-worse").waived


@pytest.mark.parametrize(
    ("old", "new", "broken"),
    [
        ((), (QWEN_PREFIX,), ["repairs"]),
        ((QWEN_PREFIX,), (EMPTY_LAST_EVENT, QWEN_PREFIX), ["repairs"]),
        ((QWEN_PREFIX,), (), []),
        (None, (QWEN_PREFIX,), []),
        ((), None, []),
    ],
)
def test_a_repair_fails_if_the_snapshot_is_known_not_to_have_needed_it(old, new, broken):
    assert rules_broken(LONG, Transcript(LONG, repairs=old), Transcript(LONG, repairs=new)) == broken


def test_a_new_repair_is_never_scatter():
    old, repaired = Transcript(LONG, repairs=()), Transcript(LONG, repairs=(EMPTY_LAST_EVENT,))
    rows = [*suite(count=200, changed=10), (Clip("served", text=LONG), old, repaired)]
    assert state_of(rows).result.clips["served"].drifted


def test_stall():
    stalled = live(late=lambda seconds: 4.2 - seconds if 3 <= seconds < 4.2 else 0)
    (finding,) = judged_clip(LONG, live(), stalled).findings
    assert finding.rule == "stall"
    assert finding.measured == "1.2 s, from 3.0 s on"
    assert not rules_broken(LONG, live(), stalled, stall=None)
    assert not rules_broken(LONG, stalled, stalled)
    assert not rules_broken(LONG, live(), replace(stalled, live=replace(stalled.live, by_clock=True)))


def test_under_no_worse_a_stall_still_fails():
    stalled = live(late=lambda seconds: 4.2 - seconds if 3 <= seconds < 4.2 else 0)
    result = state_of(suite(count=8, changed=1, old=live(), new=stalled), preset="no-worse").result
    assert [finding.rule for finding in result.findings] == ["stall"]


def test_words_that_a_last_pass_corrects_are_no_stall_and_no_trend():
    words = LONG.split()
    updates = [(0.3 * number, " ".join(words[:number])) for number in range(1, 12)]
    updates += [(0.3 * number, " ".join(words[:11] + ["um"] * (number - 11))) for number in range(12, 22)]
    corrected = Transcript(LONG, live=timeline_of([*updates, (9, LONG)], duration=9))
    assert not rules_broken(LONG, live(), corrected)


@pytest.mark.parametrize("swapped", [False, True])
def test_a_stray_word_before_a_pause_is_no_stall(swapped):
    plain = [(1, "send"), (2, "send it"), (6, "send it now")]
    strayed = [(1, "um send"), (2, "um send it"), (6, "um send it now"), (7, "send it now")]
    sides = [Transcript("send it now", live=timeline_of(updates, duration=7)) for updates in (plain, strayed)]
    assert not rules_broken("send it now", *(sides[::-1] if swapped else sides))


def test_falls_behind():
    (finding,) = judged_clip(LONG, live(), live(late=lambda seconds: seconds / 6)).findings
    assert finding.rule == "falls_behind"
    assert finding.measured == "+0.2 s in the first third and +0.9 s in the last"
    assert not rules_broken(LONG, live(), later(seconds=0.9))
    assert not rules_broken(LONG, live(late=lambda seconds: 1 - seconds / 7), live())


@pytest.mark.parametrize(
    ("reference", "is_symptom"), [("lock the back door", True), ("<silence>", True), ("send fifteen boxes", False)]
)
def test_an_earlier_utterance_repeated(reference, is_symptom):
    copy = live("send fifty boxes", repeated="Send fifty boxes.")
    titles = [finding.title for finding in judged_clip(reference, live("the door"), copy).findings]
    assert ("a new symptom: an earlier utterance repeated" in titles) == is_symptom


def test_lag_that_starts_late_in_a_long_clip():
    text = " ".join(made_up_words(count=300))
    lagging = live(text, late=lambda seconds: max(0, 0.3 * (seconds - 78)))
    assert rules_broken(text, live(text), lagging) == ["falls_behind"]


def test_delay_rise():
    assert not failed_sets(suite(count=3, changed=3, old=live(), new=later(seconds=0.25)))
    assert not failed_sets(suite(count=3, changed=3, old=later(seconds=0.8), new=live()))
    rows = [
        row
        for seconds in (0.4, 0.8, 0.9)
        for row in suite(count=1, changed=1, old=live(), new=later(seconds), n=str(seconds))
    ]
    (finding,) = state_of(rows).result.sets[WHOLE].findings
    assert finding.rule == "delay_rise"
    assert finding.title == "words come 0.8 s later (0.4 to 0.9 s)"
    assert failed_sets(rows, preset="no-worse")
    assert not failed_sets(rows, delay_rise=None)


def test_a_slice_is_judged_alone_and_unchanged_clips_count():
    rows = suite(count=2, changed=2, old=live(), new=later(seconds=0.5), line="phone") + suite(
        count=6, changed=0, old=live(), line="studio"
    )
    assert failed_sets(rows) == {"line=phone": ["delay_rise"]}


def test_by_the_clock_a_delay_must_hold_across_clips():
    old, new = live(by_clock=True), later(seconds=0.5, by_clock=True)
    assert not failed_sets(suite(count=5, changed=3, old=old, new=new))
    assert (
        failed_sets(suite(count=3, changed=3, old=old, new=new))
        == failed_sets(suite(count=12, changed=7, old=old, new=new))
        != {}
    )


def test_first_words_that_come_later():
    slow_start = live(late=lambda seconds: max(0, 0.9 - seconds))
    (finding,) = state_of(suite(count=3, changed=3, old=live(), new=slow_start)).result.sets[WHOLE].findings
    assert finding.title == "first words come 0.6 s later"


def test_guesses_that_come_later_though_every_word_settles_at_the_end():
    def guessing(late):
        guesses = [(0.3 * count + late, "um " * count) for count in range(1, 22)]
        return Transcript(LONG, live=timeline_of([*guesses, (9, LONG)], duration=9))

    (finding,) = (
        state_of(suite(count=2, changed=2, old=guessing(late=0), new=guessing(late=0.5))).result.sets[WHOLE].findings
    )
    assert finding.title == "first guesses come 0.5 s later"


def test_taken_back_rise():
    failed = {WHOLE: ["taken_back_rise"]}
    assert failed_sets(suite(count=8, changed=8, old=live(flickers=10), new=live(flickers=13))) == failed
    assert failed_sets(suite(count=1, changed=1, old=live(), new=live(flickers=8))) == failed
    assert not failed_sets(suite(count=8, changed=8, old=live(), new=live(flickers=2)))
    assert not failed_sets(suite(count=2, changed=2, old=live(flickers=10), new=live(flickers=14)))


@pytest.mark.parametrize(("limit", "reached"), [("max_first_word", 0.8), ("max_delay", 0.5)])
def test_limits(limit, reached):
    rows = suite(count=3, changed=0, old=later(seconds=0.5))
    assert not failed_sets(rows, **{limit: reached})
    assert failed_sets(rows, **{limit: reached - 0.02}) == {WHOLE: [limit]}
    assert failed_sets(suite(count=3, changed=0), **{limit: 100}) == {WHOLE: [limit]}


def test_only_a_noticeable_move_is_listed():
    assert judged_clip(LONG, live(), later(seconds=0.03)).kind == "same"
    assert judged_clip(LONG, live(), later(seconds=0.2)).kind == "tolerated"


@pytest.mark.parametrize("new", [later(seconds=0.8), live(flickers=9), later(seconds=2, text=EACH), Transcript(EACH)])
def test_an_update_ends_green_even_with_an_accepted_alternative(new):
    state = state_of([(Clip(name, text=LONG), live(), new) for name in "abc"])
    snapshots = {clip: replace(snapshot, also=(EACH,)) for clip, snapshot in state.stored.snapshots.items()}
    state = replace(state, stored=replace(state.stored, snapshots=snapshots))
    assert not state.result.passed
    assert state.judge(plan_update(state, everything(state)).after).passed
